"""What methods share that map each view into one space, add the images, and run k-means there."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods.declaration import Capabilities, Fit, Problem, Shape
from viewfuse_engine.methods.parts import embedded_bytes, fixed_weights
from viewfuse_engine.methods.restarts import RestartParams, Restarts
from viewfuse_engine.placement.embedded_centre import EmbeddedCentre, ViewMap


def labelled(
    problem: Problem,
    params: RestartParams,
    maps: Sequence[ViewMap],
    used: dict[str, Any],
    unit_rows: bool = False,
    images: Iterable[Floats] | None = None,
) -> Fit:
    """`images` are the views under their maps, if they are at hand. The curve is the monitor's, if it has one."""
    parts = list(images or (own.apply(view.data) for own, view in zip(maps, problem.views, strict=True)))
    embedding = np.sum(parts, axis=0)
    if unit_rows:
        lengths = np.sqrt(solvers.rows.squared_norms(embedding))[:, None] + np.float32(1e-30)
        embedding, parts = embedding / lengths, [part / lengths for part in parts]
    restarts = Restarts.on(embedding, problem, params)
    labels = restarts.best(problem).labels
    labels = np.unique(labels, return_inverse=True)[1]
    empty = np.zeros((labels.max() + 1, embedding.shape[1]), np.float32)
    centres = [solvers.centres.means(part, labels, empty) for part in parts]
    rule = EmbeddedCentre(list(maps), centres, unit_rows)
    placed = rule.nearest(embedding, np.ones(len(maps), bool))
    curve = problem.monitor.curve if problem.monitor.curve.values else None
    fit = Fit(placed.labels, fixed_weights(problem), curve, rule, placed.confidence, embedding, used=used)
    return restarts.reported_in(fit)


def capabilities(**others: Any) -> Capabilities:
    return Capabilities(kinds=("features", "graph"), confidence=True, embedding=True, **others)


def memory(shape: Shape, _: object) -> int:
    """Whitened and double-precision copies of the views, and their covariance."""
    width = sum(min(view.n_features, 300) for view in shape.views)
    return embedded_bytes(shape, copies=6) + 16 * shape.n * shape.k * len(shape.views) + 40 * width**2
