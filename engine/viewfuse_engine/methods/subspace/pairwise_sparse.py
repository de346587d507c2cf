"""Pairwise sparse subspace clustering: write each sample by a few others, the same ones in every view."""

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Matrix
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem, Shape
from viewfuse_engine.methods.parts import SweepLimit, embedded_bytes, fixed_weights
from viewfuse_engine.methods.restarts import RestartParams


class Params(RestartParams):
    sparsity: float = Field(
        0.3,
        ge=1e-3,
        lt=1,
        description="The penalty on the coefficients, relative to a sample's largest correlation.",
    )
    coupling: float = Field(
        0.3,
        ge=0,
        le=1000,
        description="The penalty on their differences between views, relative to `sparsity`.",
    )
    affine: bool = Field(
        True, description="Add a constant column, so that subspaces need not meet the origin."
    )
    max_iter: SweepLimit = 100


def fit(problem: Problem, params: Params) -> Fit:
    monitor, expression = problem.monitor, solvers.self_expression
    blocks = [
        solvers.rows.unit_rows(_lifted(view.data) if params.affine else view.data) for view in problem.views
    ]
    penalty = params.sparsity * np.mean([expression.typical_correlation(block) for block in blocks])
    fusion = params.coupling * penalty / max(1, len(blocks) - 1)
    coefficients = expression.fused_lasso(blocks, float(penalty), float(fusion), params.max_iter, monitor)
    graph = solvers.graphs.symmetric(sum(abs(own) for own in coefficients))
    on_graphs.warn_of_components(problem, [graph])
    vectors = solvers.eigen.top(solvers.graphs.normalised(graph), problem.k, monitor=monitor).vectors
    return on_graphs.labelled(problem, params, vectors, fixed_weights(problem), monitor.curve, {})


def _lifted(x: Matrix) -> Matrix:
    """Once centred, two clusters on opposite sides of the mean would lie on one line."""
    height = np.sqrt(solvers.rows.squared_norms(x).mean())
    return solvers.rows.side_by_side([x, np.full((x.shape[0], 1), height, np.float32)])


def memory(shape: Shape, _: Params) -> int:
    return embedded_bytes(shape, copies=4) + (8 * len(shape.views) + 12) * shape.n**2


METHOD = Method(
    id="pairwise-sparse-subspace",
    family="subspace",
    summary="Writes each sample as a sparse combination of the others, alike in every view, and cuts the graph of "
    "the coefficients. It solves by ADMM, not the paper's reweighting, and places new samples by neighbour vote. "
    "The paper's subspaces meet the origin: for that, turn `affine` off and prepare the views with `none`.",
    reference="Yin, Wu, He and Wang, Multi-view clustering via pairwise sparse subspace representation, "
    "Neurocomputing 2015",
    params=Params,
    capabilities=on_graphs.capabilities(
        max_samples=5_000, curve=CurveKind(name="constraint residual", direction="decreasing", monotone=False)
    ),
    recipe="embedded",
    fit=fit,
    memory=memory,
)
