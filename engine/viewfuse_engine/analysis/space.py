"""The common space in which every clustering of a dataset is judged, whatever method made it.

Each view is embedded by its type with total variance 1, so neither a method's own coordinates nor its view
weights can flatter it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.analysis.partitions import membership
from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.datasets.view import View
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.prepare.recipes import prepare

NEIGHBOURS = 10
BLOCK_ROWS = 128


@dataclass(frozen=True, eq=False)
class Embedded:
    """The examined samples that have a view. `rows` are their places among all examined samples."""

    view: View
    rows: Ints
    points: Floats
    # A graph view's links from these samples to all of its nodes.
    links: Sparse | None

    @cached_property
    def neighbours(self) -> Ints:
        if len(self.rows) < 2:
            return np.empty((len(self.rows), 0), np.int32)
        # Shuffled, or ties among equal rows would go to the first rows, which may all be of one cluster.
        order = np.random.default_rng(0).permutation(len(self.rows))
        return order[solvers.neighbours.among(self.points[order], NEIGHBOURS).indices][np.argsort(order)]


@dataclass(frozen=True, eq=False)
class Space:
    samples: Ints
    views: list[Embedded]

    @classmethod
    def of(cls, views: Sequence[View], samples: Ints, k: int, monitor: Monitor) -> "Space":
        embedded = []
        for position, view in enumerate(views):
            monitor.tick("embedding views", position / len(views))
            whole = prepare(view, "embedded", k)
            everyone = view.rows[-1] < len(samples) == samples[-1] + 1
            taken = whole if everyone else whole.take(samples)
            links = taken.view.data if view.kind == "graph" else None
            embedded.append(Embedded(view, taken.rows, taken.data, links))
        return cls(samples, embedded)

    def squared_distances(self, chosen: Ints) -> Iterator[tuple[slice, list[Floats], Floats]]:
        """Between the `chosen` examined samples, by blocks of rows: in each view, and over all views.

        Over all views it is the mean of those that a pair shares. It is NaN where a pair shares none.
        """
        sides = []
        for view in self.views:
            points = np.full((len(self.samples), view.points.shape[1]), np.nan, np.float32)
            points[view.rows] = view.points
            points = points[chosen]
            norms, ones = np.square(points).sum(axis=1, keepdims=True), np.ones((len(chosen), 1), np.float32)
            sides.append((np.hstack([points, norms, ones]), np.hstack([-2 * points, ones, norms]).T))
        present = np.array([~np.isnan(left[:, 0]) for left, _ in sides], np.float32)
        for block in solvers.threads.slices(len(chosen), BLOCK_ROWS):
            parts = [np.abs(left[block] @ right) for left, right in sides]
            total = np.zeros_like(parts[0])
            for part in parts:
                total += np.fmax(part, 0)
            with np.errstate(invalid="ignore"):
                yield block, parts, total / (present[:, block].T @ present)

    def centres(self, labels: Ints, k: int) -> list[Floats]:
        """By view. NaN for a cluster none of whose members has the view."""
        groups = [membership(labels[self.samples][view.rows], k).T for view in self.views]
        with np.errstate(invalid="ignore"):
            return [g @ v.points / g.sum(axis=1)[:, None] for g, v in zip(groups, self.views, strict=True)]

    def squared_offsets(self, labels: Ints, centres: list[Floats]) -> Floats:
        """Examined samples x views: from each to its cluster's centre, or NaN where it lacks the view."""
        offsets = np.full((len(self.samples), len(self.views)), np.nan)
        for v, view in enumerate(self.views):
            own = centres[v][labels[self.samples][view.rows]]
            offsets[view.rows, v] = np.square(view.points - own).sum(axis=1)
        return offsets
