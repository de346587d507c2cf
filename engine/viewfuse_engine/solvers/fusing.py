"""Fits the fusion of a problem's views, and the metric on it, from a bounded core of the samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.placement.fusion import Block, Fusion, Part, side_by_side
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.solvers import agreement, graphs, neighbours, reduction, smoothing

# Views are reduced further where their widths would add up to more than this.
MAX_WIDTH = 1_200
# Rows within this squared distance are identical but for rounding.
TIE = 1e-7
FILL_ROUNDS = 2
# Of the mean variance: added to each direction before its signal is set against its noise.
METRIC_RIDGE = 0.3
MAX_SMOOTHNESS = 0.98
# The metric keeps its leading directions, up to this share of the variance.
METRIC_SHARE = 0.99


@dataclass(frozen=True, eq=False)
class Fused:
    """The core samples, fused. `coordinates` is `rows @ metric`."""

    fusion: Fusion
    rows: Floats
    metric: Floats
    coordinates: Floats
    # The weighted mean of the views' own neighbour graphs.
    view_graph: Sparse
    # One for each view of the problem.
    weights: Floats
    views_agree: bool


def fuse(
    views: Sequence[Prepared],
    n: int,
    core: Ints,
    k: int,
    n_neighbours: int,
    given_weights: Floats | None,
    monitor: Monitor,
) -> Fused:
    monitor.tick("weighing views")
    prior = np.ones(len(views)) if given_weights is None else given_weights
    parts = smoothing.parts_of(views, n, prior, monitor)
    sampled = views if len(core) == n else [view.take(core) for view in views]
    parts, blocks = _usable(parts, sampled, len(core))
    own_graphs, tied = zip(*(_neighbour_graph(block, n_neighbours, monitor) for block in blocks), strict=True)
    weights, agree = agreement.weigh(blocks, own_graphs, [part.smoothing is not None for part in parts], k)
    weights *= agreement.discounts(blocks, own_graphs, tied, weights)
    if given_weights is not None:
        weights = np.array([given_weights[_views_of(part)].sum() for part in parts])
    weights = weights / weights.sum()
    kept = np.flatnonzero(weights)
    parts, blocks, weights = [parts[i] for i in kept], [blocks[i] for i in kept], weights[kept]
    view_graph = graphs.mixed([own_graphs[i] for i in kept], weights)

    monitor.tick("fusing views")
    scales = np.sqrt(weights)
    rows, columns = side_by_side(blocks, scales)
    # The regressions are learned from rows that they have themselves filled in.
    for _ in range(1 if all(block.present.all() for block in blocks) else FILL_ROUNDS):
        fusion = Fusion(parts, scales, _fillers(rows, blocks, columns))
        rows = fusion.join(blocks)
    joint_graph, _ = _neighbour_graph(Block(rows, np.ones(len(rows), bool)), n_neighbours, monitor)
    metric = _metric(rows, joint_graph + view_graph, monitor)
    by_view = np.zeros(len(views))
    for part, weight in zip(parts, weights, strict=True):
        by_view[_views_of(part)] += weight / len(_views_of(part))
    return Fused(fusion, rows, metric, rows @ metric, view_graph, by_view, agree)


def _views_of(part: Part) -> list[int]:
    return [part.view, *(source.view for source in (part.smoothing.sources if part.smoothing else []))]


def _usable(parts: list[Part], views: Sequence[Prepared], n: int) -> tuple[list[Part], list[Block]]:
    """The parts that vary, no wider than their share of the room, and their blocks."""
    blocks = [part.block(views, n) for part in parts]
    varying = [(p, b) for p, b in zip(parts, blocks, strict=True) if b.values.any()]
    if not varying:
        names = ", ".join(f"'{view.name}'" for view in views)
        raise InputError("no_variation", f"All samples are alike in {names}, so there is nothing to cluster.")
    if sum(block.values.shape[1] for _, block in varying) <= MAX_WIDTH:
        return [part for part, _ in varying], [block for _, block in varying]
    room = max(2, MAX_WIDTH // len(varying))
    parts = [replace(part, axes=reduction.principal_axes(block.values, room)) for part, block in varying]
    return parts, [part.block(views, n) for part in parts]


def _neighbour_graph(block: Block, n_neighbours: int, monitor: Monitor) -> tuple[Sparse, float]:
    """The normalised graph, and the share of samples whose neighbours are all identical to them."""
    rows = np.flatnonzero(block.present)
    found = neighbours.among(block.values[rows], n_neighbours, monitor)
    graph = graphs.on_all_samples(graphs.normalised(graphs.knn(found)), rows, len(block.values))
    return graph, float(np.mean(found.squared.max(axis=1, initial=0) < TIE))


def _fillers(joined: Floats, blocks: Sequence[Block], columns: list[slice]) -> list[Floats]:
    """For each block, its ridge regression on the others, over the samples that have it."""
    whole, fillers = joined.T @ joined, []
    for block, own in zip(blocks, columns, strict=True):
        gram = whole if block.present.all() else joined[block.present].T @ joined[block.present]
        others = np.delete(np.arange(len(gram)), own)
        filler = np.zeros((len(gram), own.stop - own.start), np.float32)
        if len(others):
            inputs = gram[others][:, others]
            inputs[np.diag_indices(len(others))] += inputs.diagonal().mean() + 1e-6
            filler[others] = scipy.linalg.cho_solve(scipy.linalg.cho_factor(inputs), gram[others, own])
        fillers.append(filler)
    return fillers


def _metric(rows: Floats, graph: Sparse, monitor: Monitor) -> Floats:
    """Stretches each direction by its signal against its noise: what neighbours share, against what they do not."""
    rows = rows - rows.mean(axis=0)
    total = (rows.T @ rows).astype(np.float64) / len(rows)
    shared = (rows.T @ smoothing.diffuse(graph, rows, 2, 0, monitor)).astype(np.float64) / len(rows)
    ridge = (METRIC_RIDGE * total.diagonal().mean() + 1e-12) * np.eye(len(total))
    smoothness, directions = scipy.linalg.eigh((shared + shared.T) / 2, total + ridge)
    # The floor keeps every direction in play where there are too few samples for neighbours to share anything.
    smoothness = np.clip(smoothness, 1e-3, MAX_SMOOTHNESS)
    metric = directions * np.sqrt(smoothness / (1 - smoothness))
    variances, axes = np.linalg.eigh(metric.T @ total @ metric)
    shares = np.cumsum(variances[::-1]) / max(variances.sum(), 1e-30)
    leading = axes[:, ::-1][:, : np.searchsorted(shares, METRIC_SHARE) + 1]
    return (metric @ leading / np.sqrt(max(variances.sum(), 1e-30))).astype(np.float32)
