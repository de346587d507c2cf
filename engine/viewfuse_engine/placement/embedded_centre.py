"""A new sample is embedded as the sum of its views' images, and joins the nearest centre there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Bools, Floats, Matrix
from viewfuse_engine.placement.nearest_centre import by_least_cost
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable


class ViewMap(Protocol):
    def apply(self, data: Matrix) -> Floats: ...


@storable("linear-map")
@dataclass(frozen=True, eq=False)
class Linear:
    axes: Floats

    def apply(self, data: Matrix) -> Floats:
        return data @ self.axes


@storable("anchor-codes")
@dataclass(frozen=True, eq=False)
class AnchorCodes:
    anchors: Floats
    alpha: float
    axes: Floats

    def apply(self, data: Matrix) -> Floats:
        return solvers.anchor_codes.code(data, self.anchors, self.alpha) @ self.axes


@storable("embedded-centre")
@dataclass(frozen=True, eq=False)
class EmbeddedCentre:
    maps: list[ViewMap]
    # Each view's part of the centres. A sample that lacks views is compared with the parts that it has.
    centres: list[Floats]
    unit_rows: bool

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        embedding, present = (
            np.zeros((n, self.centres[0].shape[1]), np.float32),
            np.zeros((n, len(views)), bool),
        )
        for v, view in enumerate(views):
            if len(view.rows):
                embedding[view.rows] += self.maps[v].apply(view.data)
                present[view.rows, v] = True
        embedding = solvers.rows.unit_rows(embedding) if self.unit_rows else embedding
        labels, confidence = np.empty(n, np.int32), np.empty(n, np.float32)
        for pattern in present[:1] if present.all() else np.unique(present, axis=0):
            rows = (present == pattern).all(axis=1)
            placed = self.nearest(embedding[rows], pattern)
            labels[rows], confidence[rows] = placed.labels, placed.confidence
        return Placement(labels, confidence)

    def nearest(self, embedding: Floats, present: Bools) -> Placement:
        centres = np.sum([self.centres[v] for v in np.flatnonzero(present)], axis=0)
        if self.unit_rows and not present.all():
            centres = solvers.rows.unit_rows(centres)
        return by_least_cost(solvers.centres.squared_distances(embedding, centres))
