"""A new sample passes through the trained network, and joins the nearest centre among its codes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.placement.nearest_centre import by_least_cost
from viewfuse_engine.placement.networks import Encoder
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable

# Samples pass through a network in pieces of about this many input values, whose layers stay in the cache.
PIECE_VALUES = 1 << 18


@storable("inlet")
@dataclass(frozen=True, eq=False)
class Inlet:
    """Makes a prepared view dense and of a standard size. `axes` picks columns of it, or projects it."""

    axes: Matrix | None
    origin: Floats
    factor: float

    def apply(self, data: Matrix) -> Floats:
        kept = solvers.rows.dense(data if self.axes is None else data @ self.axes)
        return (kept - self.origin) * np.float32(self.factor)

    def followed_by(self, axes: Floats) -> Floats:
        """One matrix that, up to a shift, does this and then projects on `axes`."""
        axes = axes[: len(self.origin)] * np.float32(self.factor)
        return axes if self.axes is None else self.axes @ axes


@storable("intake")
@dataclass(frozen=True, eq=False)
class Intake:
    inlets: list[Inlet]
    width: int

    def stack(self, views: Sequence[Prepared], n: int) -> tuple[Floats, Floats]:
        """`x` and `present`, as the networks take them."""
        x = np.zeros((len(views), n, self.width), np.float32)
        present = np.zeros((len(views), n, 1), np.float32)
        for v, (view, inlet) in enumerate(zip(views, self.inlets, strict=True)):
            if len(view.rows):
                rows = view.rows if len(view.rows) < n else slice(None)
                x[v, rows, : len(inlet.origin)], present[v, rows] = inlet.apply(view.data), 1
        return x, present


@storable("forward-pass")
@dataclass(frozen=True, eq=False)
class ForwardPass:
    intake: Intake
    encoder: Encoder
    # Blocks x clusters x codes. With a block for each view, a sample is compared in the views that it has.
    centres: Floats

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        return self.nearest(*self._codes(views, n))

    def embed(self, views: Sequence[Prepared], n: int) -> Floats:
        return np.hstack(list(self._codes(views, n)[0]))

    def nearest(self, codes: Floats, present: Floats) -> Placement:
        costs = np.stack(list(map(solvers.centres.squared_distances, codes, self.centres)))
        return by_least_cost(costs[0] if len(costs) == 1 else (costs * present).sum(axis=0))

    def _codes(self, views: Sequence[Prepared], n: int) -> tuple[Floats, Floats]:
        x, present = self.intake.stack(views, n)
        pieces = solvers.threads.slices(n, PIECE_VALUES // x[:, 0].size + 64)
        return np.hstack([self.encoder.encode(x[:, rows], present[:, rows]) for rows in pieces]), present
