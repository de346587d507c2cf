"""Clustering in the directions along which the views are correlated."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods import on_embeddings
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem
from viewfuse_engine.methods.parts import SweepLimit, Tolerance, sweeps
from viewfuse_engine.methods.restarts import RestartParams
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.placement.embedded_centre import Linear

MAX_COMPONENTS = 300


class Params(RestartParams):
    objective: Literal["maxvar", "sumcor"] = Field(
        "maxvar", description="Correlate every view with shared scores, or sum the correlations of all pairs."
    )
    ridge: float = Field(
        0.1, ge=0, le=1000, description="Added to each view's covariance, times its mean variance."
    )
    dimensions: int | None = Field(
        None,
        ge=1,
        le=300,
        description="Of the embedding. By default 1.5 (k - 1), as views also share things besides the clusters.",
    )
    max_iter: SweepLimit = 100
    tol: Tolerance = 1e-6


def fit(problem: Problem, params: Params) -> Fit:
    monitor = problem.monitor
    views = [solvers.whitening.whiten(view.data, MAX_COMPONENTS, params.ridge) for view in problem.views]
    joined = np.hstack([view.scores for view in views], dtype=np.float64) / problem.n**0.5
    bounds = np.cumsum([view.scores.shape[1] for view in views])[:-1]
    covariance = joined.T @ joined
    covariances = [np.split(band, bounds, axis=1) for band in np.split(covariance, bounds)]
    # With the ridge a view's own covariance falls short of I, which would favour its strong directions.
    for v, row in enumerate(covariances):
        row[v][:] = np.eye(len(row[v]))
    dimensions = min(params.dimensions or 3 * (problem.k - 1) // 2, len(covariance))
    values, axes = solvers.eigen.leading(covariance, dimensions)
    directions = np.split(axes, bounds)
    if params.objective == "maxvar":
        monitor.step(values.sum())
        monitor.curve.converged = True
    else:
        directions = _sum_of_correlations(covariances, directions, params, monitor)
    maps = [Linear((view.axes @ w).astype(np.float32)) for view, w in zip(views, directions, strict=True)]
    return on_embeddings.labelled(problem, params, maps, {"dimensions": dimensions})


def _sum_of_correlations(
    covariances: Sequence[Sequence[Floats]], start: Sequence[Floats], params: Params, monitor: Monitor
) -> list[Floats]:
    """Maximise sum_{v<w} tr(W_v^T C_vw W_w) over orthonormal W, one view at a time."""
    directions = [_nearest_orthonormal(w) for w in start]
    for _ in sweeps(monitor, params.max_iter, params.tol):
        for v, row in enumerate(covariances):
            directions[v] = _nearest_orthonormal(
                np.sum([row[w] @ directions[w] for w in range(len(row)) if w != v], axis=0)
            )
        pairs = combinations(range(len(directions)), 2)
        monitor.step(sum(float(np.vdot(directions[v], covariances[v][w] @ directions[w])) for v, w in pairs))
    return directions


def _nearest_orthonormal(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


METHOD = Method(
    id="cca",
    family="subspace",
    summary="k-means in the directions along which the views are correlated; what only one view shows is dropped. "
    "The paper has two views and clusters one of them. This takes any number and clusters their shared scores, "
    "in which the better correlated directions count more.",
    reference="Chaudhuri, Kakade, Livescu and Sridharan, Multi-view clustering via canonical correlation analysis, "
    "ICML 2009",
    params=Params,
    capabilities=on_embeddings.capabilities(
        min_views=2, curve=CurveKind(name="total correlation", direction="increasing", monotone=True)
    ),
    recipe="embedded",
    fit=fit,
    memory=on_embeddings.memory,
)
