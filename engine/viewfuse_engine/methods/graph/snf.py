"""Similarity network fusion: each view's network diffuses the mean of the others along its own neighbours."""

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem, Shape
from viewfuse_engine.methods.parts import embedded_bytes, fixed_weights
from viewfuse_engine.methods.restarts import RestartParams


class Params(RestartParams):
    n_neighbours: int = Field(20, ge=2, le=500, description=on_graphs.NEIGHBOURS)
    alpha: float = Field(
        0.5, ge=0.05, le=10, description="The kernel's width, relative to the neighbours' distance."
    )
    squared: bool = Field(
        True, description="Give the kernel squared distances, as snfpy does, or plain ones."
    )
    rounds: int = Field(
        20, ge=0, le=200, description="Rounds of diffusion. With 0 the networks are averaged."
    )


def fit(problem: Problem, params: Params) -> Fit:
    count, monitor, networks = on_graphs.neighbour_count(problem, params.n_neighbours), problem.monitor, []
    for view in problem.views:
        monitor.tick()
        if view.is_adjacency:
            networks.append(solvers.rows.dense(view.data).astype(np.float32))
        else:
            found = on_graphs.neighbours_of(view, count, problem)
            networks.append(solvers.diffusion.affinity(view.data, found, params.alpha, params.squared))
    on_graphs.warn_of_components(problem, networks)
    fused = solvers.diffusion.fuse(networks, count, params.rounds, monitor)
    vectors = solvers.eigen.top(solvers.graphs.normalised(fused), problem.k, monitor=monitor).vectors
    return on_graphs.labelled(
        problem, params, vectors, fixed_weights(problem), monitor.curve, {"n_neighbours": count}
    )


def memory(shape: Shape, _: Params) -> int:
    return embedded_bytes(shape) + 4 * (len(shape.views) + 6) * shape.n**2


METHOD = Method(
    id="snf",
    family="graph",
    summary="Fuses the views' similarity networks by cross-diffusion, then cuts the result. It follows the authors' "
    "SNFtool, whose kernel differs from the paper's, but ends with k-means. A graph view is its own network.",
    reference="Wang et al., Similarity network fusion for aggregating data types on a genomic scale, "
    "Nature Methods 2014",
    params=Params,
    capabilities=on_graphs.capabilities(
        min_views=2,
        max_samples=10_000,
        curve=CurveKind(name="change in the fused network", direction="decreasing", monotone=False),
    ),
    recipe="graph",
    fit=fit,
    memory=memory,
)
