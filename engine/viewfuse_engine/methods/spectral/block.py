"""Block spectral clustering: minimise sum_v tr(F_v^T L_v F_v) + beta sum_{v<w} ||F_v - F_w||^2 in one problem."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem, Shape
from viewfuse_engine.methods.on_graphs import CutParams
from viewfuse_engine.methods.parts import fixed_weights


class Params(CutParams):
    beta: float = Field(1.0, ge=0, le=100, description="The strength of the links between a sample's copies.")


def fit(problem: Problem, params: Params) -> Fit:
    graphs, k, monitor = on_graphs.graphs(problem, params), problem.k, problem.monitor
    affinities = graphs.affinities(params.cut)
    mean = solvers.eigen.top(
        solvers.graphs.mixed(affinities, problem.fixed_weights), k, tol=1e-2, monitor=monitor
    )
    start = np.tile(mean.block, (len(affinities), 1))
    tol = 1e-4 / (1 + params.beta * len(affinities) / 10)
    spectrum = solvers.eigen.top(coupled(affinities, params.beta), k, start, tol, monitor)
    curve, outputs = on_graphs.relaxed_cut(problem, 1 - spectrum.values)
    blocks = spectrum.vectors.reshape(len(affinities), problem.n, k)
    vectors = blocks.mean(axis=0)
    spread = np.square(blocks - vectors).sum(axis=(0, 2)) / (np.square(blocks).sum(axis=(0, 2)) + 1e-30)
    outputs["disagreement"] = {"sample": np.arange(problem.n), "disagreement": spread}
    weights = fixed_weights(problem)
    return on_graphs.labelled(
        problem, params, vectors, weights, curve, graphs.used, outputs, params.cut == "ncut"
    )


def coupled(affinities: Sequence[Matrix], beta: float) -> "solvers.eigen.Operator":
    """The identity less the block Laplacian, on the views' blocks one above the other."""
    views = [solvers.eigen.operator(affinity) for affinity in affinities]

    def apply(stacked: Floats) -> Floats:
        blocks = stacked.reshape(len(views), views[0].n, -1)
        image = blocks * np.float32(-beta * len(views))
        image += blocks.sum(axis=0) * np.float32(beta)
        for v, view in enumerate(views):
            image[v] += view.apply(blocks[v])
        return image.reshape(stacked.shape)

    return solvers.eigen.Operator(len(views) * views[0].n, apply)


def memory(shape: Shape, params: Params) -> int:
    return on_graphs.memory(shape, params) + 40 * shape.n * (shape.k + 10) * len(shape.views)


METHOD = Method(
    id="block-spectral",
    family="spectral",
    summary="One graph with a copy of each sample in each view, the copies linked. Labels come from the mean of "
    "the copies' embeddings; the output `disagreement` says how far they differ.",
    reference="Chen, Ng and Zhang, Block spectral clustering methods for multiple graphs, 2017",
    params=Params,
    capabilities=on_graphs.capabilities(
        curve=CurveKind(name="relaxed cut", direction="decreasing", monotone=True)
    ),
    recipe="graph",
    fit=fit,
    memory=memory,
    check=on_graphs.check,
)
