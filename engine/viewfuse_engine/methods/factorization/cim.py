"""Multi-manifold NMF under the correntropy-induced metric, in which a large error counts for little."""

from typing import Literal

import numpy as np
from pydantic import Field

from viewfuse_engine.methods import on_consensus, on_factors, on_manifolds
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_manifolds import ManifoldParams
from viewfuse_engine.methods.parts import by_sample
from viewfuse_engine.placement.fold_in import ViewLoss


class Params(ManifoldParams):
    outliers: Literal["cells", "samples"] = Field(
        "cells", description="What may be discounted. In a view that is mostly zeros it is always samples."
    )


def fit(problem: Problem, params: Params) -> Fit:
    problem = on_factors.non_negative(problem, params)
    # Among zeros, every other cell would look like an outlier.
    by_cell = [
        params.outliers == "cells" and not on_factors.mostly_zeros(view.data) for view in problem.views
    ]
    losses = [ViewLoss("cell-correntropy" if cells else "sample-correntropy") for cells in by_cell]
    # The kernel's width follows the errors while the fit warms up. Then it is fixed, and so is the objective.
    fit, model = on_manifolds.fitted(problem, params, losses, warming=lambda term: term.calibrate())
    reliabilities = np.array([term.reliabilities() for term in model.terms])
    return on_factors.extended(fit, {"reliability": by_sample(problem, "reliability", reliabilities)})


METHOD = Method(
    id="cim-nmf",
    family=on_factors.FAMILY,
    summary="mmnmf with a correntropy loss, which ignores grossly wrong cells or samples and reports each sample's "
    "reliability. Neighbour graphs stand in for the paper's patch alignment.",
    reference="After Ou, Yu, Li, Lu, Zhang and Xie, Multi-view non-negative matrix factorization by patch alignment "
    "framework with view consistency, Neurocomputing 2016",
    params=Params,
    capabilities=on_factors.capabilities(),
    recipe=on_factors.recipe,
    fit=fit,
    memory=on_consensus.memory,
)
