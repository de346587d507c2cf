"""Pair-wise co-regularised NMF with a weight on each cell, so that missing cells are left out of the fit."""

from pydantic import Field

from viewfuse_engine.methods import on_consensus, on_factors
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_consensus import ConsensusParams
from viewfuse_engine.placement.fold_in import ViewLoss


class Params(ConsensusParams):
    zero_weight: float = Field(
        1.0,
        ge=0.01,
        le=1,
        description="What a cell that holds 0 counts. Lower it, to about 0.05, where 0 may mean not observed.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    problem = on_factors.non_negative(problem, params)
    on_factors.require_connected(problem)
    # Preparation fills the missing cells and says so, but here the filling has no weight.
    problem.monitor.warnings[:] = [
        warning.replace("count as their column's mean", "are left out of the fit")
        for warning in problem.monitor.warnings
    ]
    losses = [ViewLoss("masked", zero_weight=params.zero_weight)] * len(problem.views)
    model = on_consensus.tied(problem, params, losses, "w-sphere")
    on_factors.descend(problem, params, model.state, model.sweep)
    return on_consensus.folded_in(problem, params, model, losses)


METHOD = Method(
    id="weighted-conmf",
    family=on_factors.FAMILY,
    summary="Pair-wise conmf that fits only the cells that were observed, and may doubt zeros. With no missing cell "
    "and `zero_weight` 1 it is conmf.",
    reference="After Gong, Wang and Huang, Weighted NMF-based multiple sparse views clustering for web items, "
    "PAKDD 2017",
    params=Params,
    capabilities=on_factors.capabilities(min_views=2, missing_views=True, view_weights=True),
    recipe=on_factors.recipe,
    fit=fit,
    memory=on_consensus.memory,
)
