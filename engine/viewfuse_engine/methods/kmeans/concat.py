"""k-means on all the views side by side."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_centres
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Shape
from viewfuse_engine.methods.parts import embedded_bytes, fixed_weights
from viewfuse_engine.methods.restarts import RestartParams, Restarts
from viewfuse_engine.placement.nearest_centre import NearestCentre
from viewfuse_engine.placement.rule import place_in_chunks


class Params(RestartParams):
    max_rows: int = Field(
        50_000,
        ge=5_000,
        le=10**9,
        description="Above this, centres are fitted on a random sample of this size.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    views, monitor, sampled = problem.views, problem.monitor, problem.n > params.max_rows
    if sampled:
        rows = np.sort(np.random.default_rng(problem.seed).choice(problem.n, params.max_rows, replace=False))
        views = [view.take(rows) for view in views]
    weights = problem.fixed_weights * len(views)
    blocks, scales = [view.data for view in views], np.sqrt(weights).astype(np.float32)
    restarts = Restarts.on(solvers.rows.side_by_side(blocks, scales), problem, params)
    best = restarts.best(problem)
    for error in best.curve.values:
        monitor.step(error / len(best.labels))
    parts = np.split(best.centres, np.cumsum([block.shape[1] for block in blocks])[:-1], axis=1)
    rule = NearestCentre([part / scale for part, scale in zip(parts, scales, strict=True)], weights)
    placed = (
        place_in_chunks(rule, problem.views, problem.n, monitor) if sampled else rule.place(views, problem.n)
    )
    curve = replace(monitor.curve, converged=best.curve.converged)
    return restarts.reported_in(Fit(placed.labels, fixed_weights(problem), curve, rule, placed.confidence))


def memory(shape: Shape, params: Params) -> int:
    fitted = replace(shape, n=min(shape.n, params.max_rows))
    return embedded_bytes(fitted, copies=4) + 12 * fitted.n * shape.k + 32 * shape.n


METHOD = Method(
    id="concat-kmeans",
    family="k-means",
    summary="k-means on the views side by side, each scaled to the same variance. Above `max_rows` samples the "
    "centres come from a random sample, and every sample then joins its nearest.",
    reference="Lloyd, Least squares quantization in PCM, 1982",
    params=Params,
    capabilities=on_centres.capabilities("squared error per sample", view_weights=True),
    recipe="embedded",
    fit=fit,
    memory=memory,
)
