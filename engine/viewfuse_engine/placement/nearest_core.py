"""A new sample joins the cluster of the nearest core sample within reach, or is noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable


@storable("nearest-core")
@dataclass(frozen=True, eq=False)
class NearestCore:
    """Within reach means within the radius of any view (`union`) or of all the views that the sample has."""

    cores: list[Matrix]
    labels: Ints
    radii: Floats
    union: bool

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        labels = np.full(n, -1, np.int32)
        for part in solvers.threads.slices(n if len(self.labels) else 0, solvers.density.ROWS_AT_ONCE):
            combined = np.full(
                (part.stop - part.start, len(self.labels)), np.inf if self.union else 0, np.float32
            )
            for view, cores, radius in zip(views, self.cores, self.radii, strict=True):
                own = slice(*np.searchsorted(view.rows, [part.start, part.stop]))
                if own.start < own.stop:
                    rows = view.rows[own] - part.start
                    combined[rows] = solvers.density.folded(
                        combined[rows], view.data[own], cores, radius, self.union
                    )
            labels[part] = np.where(combined.min(axis=1) <= 1, self.labels[combined.argmin(axis=1)], -1)
        return Placement(labels)
