"""Multi-manifold NMF: MultiNMF's objective, with the consensus smooth on a learned mixture of the views' graphs."""

from viewfuse_engine.methods import on_consensus, on_factors, on_manifolds
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_consensus import Loss
from viewfuse_engine.methods.on_manifolds import ManifoldParams
from viewfuse_engine.placement.fold_in import ViewLoss


class Params(ManifoldParams):
    loss: Loss = "frobenius"


def fit(problem: Problem, params: Params) -> Fit:
    problem = on_factors.non_negative(problem, params)
    return on_manifolds.fitted(problem, params, [ViewLoss(params.loss)] * len(problem.views))[0]


METHOD = Method(
    id="mmnmf",
    family=on_factors.FAMILY,
    summary="MultiNMF whose consensus is smooth on one graph, a learned mixture of the views' neighbour graphs. "
    "The model follows the paper's description; its exact terms are our own.",
    reference="After Zong, Zhang, Zhao, Yu and Zhao, Multi-view clustering via multi-manifold regularized "
    "non-negative matrix factorization, Neural Networks 2017",
    params=Params,
    capabilities=on_factors.capabilities(),
    recipe=on_factors.recipe,
    fit=fit,
    memory=on_consensus.memory,
    check=on_consensus.check,
)
