"""Lays points out in the plane so that neighbours stay together. It never sees labels.

Neighbours attract and random pairs repel under a Cauchy kernel, by stochastic descent: the scheme of LargeVis
and UMAP, on an unweighted graph.
"""

from typing import Any

import numpy as np

from viewfuse_engine.arrays import Floats
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import neighbours, reduction
from viewfuse_engine.solvers.rows import kernel

NEIGHBOURS = 10
ROUNDS = 120
# Random points that push a point away for each neighbour that pulls it. Fewer at first, so that groups gather.
PUSHES, EARLY_PUSHES, EARLY_SHARE = 4, 1, 0.25
START_SPREAD = 4.0
LONGEST_MOVE = 4.0


def in_plane(points: Floats, monitor: Monitor) -> Floats:
    """The same for the same points. Equal rows take the first of their kind as neighbours, so shuffle them."""
    rng = np.random.default_rng(0)
    places = _start(points, rng)
    near = neighbours.among(points, min(NEIGHBOURS, max(1, len(points) // 8)), monitor).indices
    near = np.ascontiguousarray(near, np.int32)
    for done in np.arange(ROUNDS) / ROUNDS:
        monitor.tick("drawing the map", done)
        pushes = EARLY_PUSHES if done < EARLY_SHARE else PUSHES
        _round(places, near, rng.permutation(len(points)), pushes, 0.5 * (1 - done))
    # Turned to lie along the first axis, as screens are wider than tall.
    places -= places.mean(axis=0)
    return places @ np.linalg.eigh(places.T @ places)[1][:, ::-1]


def _start(points: Floats, rng: np.random.Generator) -> Floats:
    """The first two principal components, which keep the large-scale order, shaken to part equal rows."""
    centred = points - points.mean(axis=0)
    flat = centred @ reduction.principal_axes(centred, 2)
    places = rng.normal(0, 0.05, (len(points), 2))
    places[:, : flat.shape[1]] += START_SPREAD * flat / (flat.std() or 1)
    return places


@kernel
def _round(places: Any, near: Any, strangers: Any, pushes: int, rate: float) -> None:
    turn = 0
    for i in range(len(places)):
        x, y = places[i, 0], places[i, 1]
        for j in near[i]:
            dx, dy = x - places[j, 0], y - places[j, 1]
            pull = rate / (1 + dx * dx + dy * dy)
            places[j, 0] += pull * dx
            places[j, 1] += pull * dy
            push_x, push_y = 0.0, 0.0
            for _ in range(pushes):
                turn = turn + 1 if turn + 1 < len(strangers) else 0
                away_x, away_y = x - places[strangers[turn], 0], y - places[strangers[turn], 1]
                squared = away_x * away_x + away_y * away_y
                push = 1 / ((0.01 + squared) * (1 + squared))
                push_x += push * away_x
                push_y += push * away_y
            x += rate * min(max(push_x, -LONGEST_MOVE), LONGEST_MOVE) - pull * dx
            y += rate * min(max(push_y, -LONGEST_MOVE), LONGEST_MOVE) - pull * dy
        places[i, 0], places[i, 1] = x, y
