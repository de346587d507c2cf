"""Spectral clustering of the mean of the views' graphs: minimise sum_v w_v tr(U^T L_v U)."""

from typing import Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem
from viewfuse_engine.methods.on_graphs import CutParams, Graphs
from viewfuse_engine.methods.parts import fixed_weights


class Params(CutParams):
    average: Literal["laplacians", "similarities"] = Field(
        "laplacians", description="Normalise each graph and then average, or average and normalise once."
    )


def fit(problem: Problem, params: Params) -> Fit:
    graphs, shares = on_graphs.graphs(problem, params), problem.fixed_weights
    if params.average == "similarities":
        mean = solvers.graphs.mixed(list(map(solvers.graphs.unit_degree, graphs.similarities)), shares)
        affinity = Graphs([mean], [float(shares @ graphs.regularisations)], {}).affinities(params.cut)[0]
    else:
        affinity = solvers.graphs.mixed(graphs.affinities(params.cut), shares)
        if params.cut == "ncut":
            # A sample's links are averaged over the views that it has.
            present = np.zeros(problem.n, np.float32)
            for view, share in zip(problem.views, shares, strict=True):
                present[view.rows] += share
            affinity = solvers.graphs.scaled(affinity, present**-0.5)
    return on_graphs.cut_once(problem, params, affinity, fixed_weights(problem), graphs.used)


METHOD = Method(
    id="average-graph",
    family="spectral",
    summary="Spectral clustering of the mean of the views' graphs. A sample may lack views: its links are "
    "averaged over those it has.",
    reference="von Luxburg, A tutorial on spectral clustering, 2007",
    params=Params,
    capabilities=on_graphs.capabilities(
        view_weights=True,
        missing_views=True,
        curve=CurveKind(name="relaxed cut", direction="decreasing", monotone=True),
    ),
    recipe="graph",
    fit=fit,
    memory=on_graphs.memory,
    check=on_graphs.check,
)
