"""Multi-incomplete-view clustering: MultiNMF in which an absent row is the view's mean, and counts for less."""

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_consensus, on_factors
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_consensus import ConsensusParams
from viewfuse_engine.placement.fold_in import ViewLoss
from viewfuse_engine.prepare.prepared import Prepared


class Params(ConsensusParams):
    shrinkage: float = Field(
        0.01, ge=0, le=100, description="The penalty on the length of each sample's coefficients (l2,1)."
    )
    fill_weight: float = Field(
        1.0,
        ge=0,
        le=1,
        description="An absent row counts this times the square of the share of samples that have the view. "
        "1 is the paper's method; 0 leaves absent rows out.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    problem = on_factors.non_negative(problem, params)
    on_factors.require_connected(problem)
    losses = [_loss(view, problem.n, params.fill_weight) for view in problem.views]
    penalties = [solvers.coupling.SampleLengths(params.shrinkage)] * len(losses) if params.shrinkage else []
    model = on_consensus.tied(problem, params, losses, penalties=penalties)
    on_factors.descend(problem, params, model.state, model.sweep)
    return on_consensus.folded_in(problem, params, model, losses, params.shrinkage)


def _loss(view: Prepared, n: int, fill_weight: float) -> ViewLoss:
    if len(view.rows) == n or fill_weight == 0:
        return ViewLoss("frobenius")
    mean = (view.data.sum(axis=0, dtype=np.float64) / len(view.rows)).astype(np.float32)
    return ViewLoss("frobenius", fill=mean, fill_weight=max(fill_weight * (len(view.rows) / n) ** 2, 1e-9))


METHOD = Method(
    id="mic",
    family=on_factors.FAMILY,
    summary="MultiNMF for incomplete views: an absent row is filled with the view's mean and given less weight, and "
    "each sample's coefficients carry an l2,1 penalty.",
    reference="Shao, He and Yu, Multiple incomplete views clustering via weighted nonnegative matrix factorization "
    "with L2,1 regularization, ECML-PKDD 2015",
    params=Params,
    capabilities=on_factors.capabilities(missing_views=True, view_weights=True),
    recipe=on_factors.recipe,
    fit=fit,
    memory=on_factors.memory,
)
