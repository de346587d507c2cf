"""DBSCAN's two passes, on the least (union) or the largest (intersection) of the views' scaled distances."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import neighbours, threads
from viewfuse_engine.solvers.rows import kernel

ROWS_AT_ONCE = 256


def folded(combined: Floats | None, queries: Matrix, base: Matrix, radius: float, union: bool) -> Floats:
    """Take one more view's squared distances, in units of its radius, into `combined`."""
    squared = neighbours.all_squared(queries, base)
    squared *= np.float32(radius**-2.0)
    return (
        squared if combined is None else (np.minimum if union else np.maximum)(combined, squared, out=squared)
    )


def core_distances(
    blocks: Sequence[Matrix], radii: Floats, union: bool, count: int, monitor: Monitor
) -> Floats:
    """The combined distance within which each sample has `count` samples, itself included."""

    def reach(part: slice) -> Floats:
        return np.partition(_combined(blocks, part, radii, union), count - 1, axis=1)[:, count - 1].copy()

    n = blocks[0].shape[0]
    return np.sqrt(
        np.concatenate(threads.each(reach, threads.slices(n, ROWS_AT_ONCE), 100.0 * n * n, monitor.tick))
    )


def linked(cores: Sequence[Matrix], radii: Floats, union: bool, monitor: Monitor) -> Ints:
    """The connected components of the core samples, linked within a combined distance of 1."""
    parents = np.arange(cores[0].shape[0])
    for part in threads.slices(len(parents), ROWS_AT_ONCE):
        monitor.tick()
        _join(_combined([core[: part.stop] for core in cores], part, radii, union) <= 1, part.start, parents)
    while (parents != parents[parents]).any():
        parents = parents[parents]
    return np.unique(parents, return_inverse=True)[1].astype(np.int32)


def _combined(blocks: Sequence[Matrix], part: slice, radii: Floats, union: bool) -> Floats:
    combined = folded(None, blocks[0][part], blocks[0], radii[0], union)
    for block, radius in zip(blocks[1:], radii[1:], strict=True):
        combined = folded(combined, block[part], block, radius, union)
    return combined


@kernel
def _join(near: Any, first_row: int, parents: Any) -> None:
    for r in range(len(near)):
        for other in range(first_row + r):
            if near[r, other]:
                a, b = _root(parents, first_row + r), _root(parents, other)
                parents[max(a, b)] = min(a, b)


@kernel
def _root(parents: Any, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
