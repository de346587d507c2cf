"""Turns a sample's embedded views, whichever it has, into one row of coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Bools, Floats, Sparse
from viewfuse_engine.prepare.counts import LogCounts
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.prepare.steps import Sphere
from viewfuse_engine.stored import storable

FILL_PASSES = 6


@dataclass(frozen=True, eq=False)
class Block:
    """One view's coordinates for all the samples, with zeros where a sample lacks the view."""

    values: Floats
    present: Bools

    @classmethod
    def of(cls, values: Floats, covered: Bools) -> "Block":
        """Preparation puts an empty row exactly at the centre. Only in a narrow view does a real one land there."""
        return cls(values, covered & values.any(axis=1) if values.shape[1] > 2 else covered)

    @cached_property
    def centred(self) -> Floats:
        """Padded with zeros to a width at which sparse products are quick."""
        return np.pad(self.values - self.values.mean(axis=0), ((0, 0), (0, -self.values.shape[1] % 8)))

    @cached_property
    def covariance(self) -> Floats:
        return (self.centred.T @ self.centred).astype(np.float64) / len(self.values)


def on_all_samples(view: Prepared, values: Floats, n: int) -> Floats:
    if len(view.rows) == n:
        return values
    spread = np.zeros((n, values.shape[1]), np.float32)
    spread[view.rows] = values
    return spread


def block_of(view: Prepared, n: int) -> Block:
    covered = np.zeros(n, bool)
    covered[view.rows] = True
    return Block.of(on_all_samples(view, view.data, n), covered)


@storable("link-source")
@dataclass(frozen=True, eq=False)
class LinkSource:
    """A graph view, and the smoothed features of the nodes it had in the fit."""

    view: int
    log: LogCounts
    nodes: Floats

    def links(self, views: Sequence[Prepared]) -> Sparse:
        return self.log.apply(views[self.view].view.data)


@storable("smoothing")
@dataclass(frozen=True, eq=False)
class Smoothing:
    """Keeps `restart` of a sample's own features, and takes the rest from the nodes that it links to."""

    sources: list[LinkSource]
    restart: float
    sphere: Sphere

    def apply(self, own: Floats, views: Sequence[Prepared]) -> Block:
        n = len(own)
        total, degree = np.zeros_like(own), np.zeros((n, 1), np.float32)
        for source in self.sources:
            links, rows = source.links(views), views[source.view].rows
            total[rows] += links @ source.nodes
            degree[rows, 0] += links.sum(axis=1)
        smooth = np.float32(self.restart) * own + np.float32(1 - self.restart) * total / np.maximum(
            degree, 1e-30
        )
        return Block(self.sphere.apply(smooth), smooth.any(axis=1))


@storable("part")
@dataclass(frozen=True, eq=False)
class Part:
    """The view at position `view`, smoothed over graphs or not, and reduced to `axes` or not."""

    view: int
    smoothing: Smoothing | None = None
    axes: Floats | None = None

    def block(self, views: Sequence[Prepared], n: int) -> Block:
        block = block_of(views[self.view], n)
        if self.smoothing is not None:
            block = self.smoothing.apply(block.values, views)
        return block if self.axes is None else Block(block.values @ self.axes, block.present)


@storable("fusion")
@dataclass(frozen=True, eq=False)
class Fusion:
    """The parts side by side, each times its scale. `fillers[i]` predicts part i from that row, where it is absent."""

    parts: list[Part]
    scales: Floats
    fillers: list[Floats]

    def apply(self, views: Sequence[Prepared], n: int) -> Floats:
        return self.join([part.block(views, n) for part in self.parts])

    def join(self, blocks: Sequence[Block]) -> Floats:
        fused, columns = side_by_side(blocks, self.scales)
        absent = ~np.column_stack([block.present for block in blocks])
        rows = np.flatnonzero(absent.any(axis=1))
        # Each pass brings the absent parts nearer to their joint regression on the present ones.
        for _ in range(FILL_PASSES):
            if len(rows) == 0:
                break
            for lacks, own, filler in zip(absent[rows].T, columns, self.fillers, strict=True):
                fused[rows[lacks], own] = fused[rows[lacks]] @ filler
            rows = rows[absent[rows].sum(axis=1) > 1]
        return fused


def side_by_side(blocks: Sequence[Block], scales: Floats) -> tuple[Floats, list[slice]]:
    """The scaled blocks in one matrix, and the columns of each."""
    values = [block.values for block in blocks]
    return solvers.rows.side_by_side(values, scales), solvers.rows.columns_of(values)
