"""Graph-regularised NMF: MultiNMF's objective + smoothing sum_v tr(W_v' L_v W_v), on each view's own graph."""

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_consensus, on_factors
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_consensus import ConsensusParams, Coupling, Loss, Neighbours, Smoothing
from viewfuse_engine.methods.parts import fixed_weights
from viewfuse_engine.placement.fold_in import ViewLoss


class Params(ConsensusParams):
    loss: Loss = "frobenius"
    coupling: Coupling = 10.0
    smoothing: Smoothing = 1.0
    n_neighbours: Neighbours = 10


def fit(problem: Problem, params: Params) -> Fit:
    problem = on_factors.non_negative(problem, params)
    graphs, used = on_factors.affinities(problem, params.n_neighbours)
    penalties = [solvers.coupling.Roughness(graph, params.smoothing) for graph in graphs]
    model = on_consensus.tied(problem, params, [ViewLoss(params.loss)] * len(graphs), penalties=penalties)
    on_factors.descend(problem, params, model.state, model.sweep)
    bases = [term.h for term in model.terms]
    fit = on_factors.voted(problem, params, model.centre, bases, fixed_weights(problem))
    return on_factors.extended(fit, on_consensus.outputs(problem, model), **used)


METHOD = Method(
    id="gnmf",
    family=on_factors.FAMILY,
    summary="MultiNMF in which neighbours in a view have like coefficients in that view; on one view, GNMF. It uses "
    "the normalised Laplacian and fixes the bases' row sums, without which the objective has no minimum.",
    reference="Cai, He, Han and Huang, Graph regularized nonnegative matrix factorization for data representation, "
    "TPAMI 2011; for several views, Wang, Kong, Fu, Li and Zhang, ICIP 2015",
    params=Params,
    capabilities=on_factors.capabilities(view_weights=True),
    recipe=on_factors.recipe,
    fit=fit,
    memory=on_consensus.memory,
    check=on_consensus.check,
)
