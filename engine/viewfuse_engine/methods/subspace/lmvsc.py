"""Large-scale multi-view subspace clustering: code each sample by a few anchors, then embed the codes."""

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_embeddings
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Shape
from viewfuse_engine.methods.parts import embedded_bytes
from viewfuse_engine.methods.restarts import RestartParams
from viewfuse_engine.placement.embedded_centre import AnchorCodes

# The anchors are found on at most this many rows for each of them.
ROWS_PER_ANCHOR = 100


class Params(RestartParams):
    n_anchors: int | None = Field(
        None, ge=2, le=5000, description="In each view; by default max(100, 5k), within n / 2."
    )
    alpha: float = Field(
        0.1, ge=1e-4, le=1000, description="The penalty on the codes. Larger values flatten them."
    )


def anchor_count(n: int, k: int, params: Params) -> int:
    return min(n, max(k, params.n_anchors or min(max(100, 5 * k), n // 2)))


def fit(problem: Problem, params: Params) -> Fit:
    count, monitor = anchor_count(problem.n, problem.k, params), problem.monitor
    rows = np.sort(np.random.default_rng(problem.seed).permutation(problem.n)[: ROWS_PER_ANCHOR * count])
    anchors, codes = [], []
    for view in problem.views:
        anchors.append(
            solvers.lloyd.kmeans(view.data[rows], count, problem.seed, 1, 20, monitor=monitor).centres
        )
        codes.append(solvers.anchor_codes.code(view.data, anchors[-1], params.alpha, monitor))
    joined = solvers.rows.side_by_side(codes)
    use = joined.sum(axis=0, dtype=np.float64)
    scale = np.repeat(np.sqrt(problem.fixed_weights), count) * (use > 0) / np.sqrt(np.maximum(use, 1e-30))
    spread, axes = solvers.eigen.right_singular(joined * scale, problem.k)
    axes = scale[:, None] * np.divide(axes, spread, out=np.zeros_like(axes), where=spread > 0)
    parts = np.split(axes.astype(np.float32), len(anchors))
    maps = [AnchorCodes(own, params.alpha, part) for own, part in zip(anchors, parts, strict=True)]
    images = (code @ part for code, part in zip(codes, parts, strict=True))
    return on_embeddings.labelled(problem, params, maps, {"n_anchors": count}, unit_rows=True, images=images)


def memory(shape: Shape, params: Params) -> int:
    count, views = anchor_count(shape.n, shape.k, params), len(shape.views)
    return (
        embedded_bytes(shape)
        + shape.n * views * (1500 + 8 * shape.k)
        + 32 * (views * count) ** 2
        + 32_768 * count
    )


METHOD = Method(
    id="lmvsc",
    family="subspace",
    summary="Writes each sample as a mixture of a few anchors in each view, and clusters the spectral embedding of "
    "those codes, in linear time. Unlike the authors' code, it normalises by each anchor's use and scales the rows.",
    reference="Kang et al., Large-scale multi-view subspace clustering in linear time, AAAI 2020",
    params=Params,
    capabilities=on_embeddings.capabilities(view_weights=True),
    recipe="embedded",
    fit=fit,
    memory=memory,
)
