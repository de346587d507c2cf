"""Spectral clustering of one graph on all the views side by side."""

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.datasets.view import View
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem
from viewfuse_engine.methods.on_graphs import CutParams
from viewfuse_engine.methods.parts import fixed_weights
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.prepare.steps import Pipeline


def fit(problem: Problem, params: CutParams) -> Fit:
    blocks = [view.data for view in problem.views]
    joined = solvers.rows.side_by_side(blocks, np.sqrt(problem.fixed_weights))
    whole = Prepared(View("all", "features", joined, np.arange(problem.n)), Pipeline([], "", []))
    graphs = on_graphs.graphs(problem, params, [whole])
    return on_graphs.cut_once(
        problem, params, graphs.affinities(params.cut)[0], fixed_weights(problem), graphs.used
    )


METHOD = Method(
    id="concat-spectral",
    family="spectral",
    summary="Spectral clustering of one graph, built on the views side by side, each scaled to the same variance. "
    "A graph view joins as its spectral coordinates.",
    reference="Ng, Jordan and Weiss, On spectral clustering, NIPS 2001",
    params=CutParams,
    capabilities=on_graphs.capabilities(
        view_weights=True, curve=CurveKind(name="relaxed cut", direction="decreasing", monotone=True)
    ),
    recipe="embedded",
    fit=fit,
    memory=on_graphs.memory,
    check=on_graphs.check,
)
