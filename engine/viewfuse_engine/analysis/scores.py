"""Label-free scores of a clustering."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from viewfuse_engine import solvers
from viewfuse_engine.analysis import votes
from viewfuse_engine.analysis.partitions import compact
from viewfuse_engine.analysis.reports import Scores, ViewScores
from viewfuse_engine.analysis.sampling import draw_for_scoring
from viewfuse_engine.analysis.space import BLOCK_ROWS, Space
from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.datasets.view import View
from viewfuse_engine.monitor import Monitor

SAMPLE = 3_000


def label_free(views: Sequence[View], labels: Ints, monitor: Monitor) -> Scores:
    """Modularity is exact. The rest leave out noise, and are measured on a sample."""
    labels, numbers = compact(labels)
    k = len(numbers)
    if k < 2:
        return Scores()
    space = Space.of(views, draw_for_scoring(np.flatnonzero(labels >= 0), SAMPLE, k), k, monitor)
    monitor.tick("scoring")
    overall, *by_view = _silhouettes(space, labels[space.samples], monitor)
    ballots = votes.cast(space, labels, k)
    scored = {
        view.name: ViewScores(
            silhouette=silhouette,
            modularity=modularity(view.data, labels[view.rows]) if view.kind == "graph" else None,
            support=_mean(ballot.support[ballot.labels]),
        )
        for view, silhouette, ballot in zip(views, by_view, ballots, strict=True)
    }
    return Scores(
        silhouette=overall,
        davies_bouldin=_davies_bouldin(space, labels, k),
        modularity=_mean(np.array([view.modularity for view in scored.values()], float)),
        view_agreement=votes.agreement(ballots, len(space.samples)),
        n_scored=len(space.samples),
        views=scored,
    )


def modularity(graph: Sparse, labels: Ints) -> float | None:
    """Each noise node is a cluster of its own."""
    alone = labels.max(initial=0) + np.cumsum(labels < 0)
    return solvers.separation.modularity(graph, np.where(labels < 0, alone, labels)) if graph.nnz else None


def silhouettes(totals: Floats, counts: Floats, labels: Ints) -> Floats:
    """Of each sample, from its summed distance to, and number of, the other members of each cluster."""
    rows = np.arange(len(labels))
    means = np.divide(totals, counts, out=np.full(totals.shape, np.inf), where=counts > 0)
    within = means[rows, labels]
    means[rows, labels] = np.inf
    nearest = means.min(axis=1)
    with np.errstate(invalid="ignore"):
        widths = np.nan_to_num((nearest - within) / np.maximum(nearest, within))
    return np.where(np.isfinite(nearest), widths, np.nan)


def _silhouettes(space: Space, labels: Ints, monitor: Monitor) -> list[float | None]:
    """Over all views, then in each."""
    order = np.argsort(labels, kind="stable")
    labels = compact(labels[order])[0]
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    widths = np.empty((len(space.views) + 1, len(labels)))
    for block, parts, fused in space.squared_distances(order):
        monitor.tick()
        for v, squared in enumerate([fused, *parts]):
            np.fill_diagonal(squared[:, block], np.nan)
            counts = np.add.reduceat(squared >= 0, starts, axis=1, dtype=np.int16)
            totals = np.add.reduceat(np.sqrt(np.fmax(squared, 0)), starts, axis=1)
            widths[v, block] = silhouettes(totals, counts, labels[block])
    return [_mean(row) for row in widths]


def _davies_bouldin(space: Space, labels: Ints, k: int) -> float | None:
    centres, own = space.centres(labels, k), labels[space.samples]
    offsets = np.sqrt(np.nanmean(space.squared_offsets(labels, centres), axis=1))
    seen = np.unique(own)
    scatter = np.bincount(own, offsets)[seen] / np.bincount(own)[seen]
    worst = []
    for block in solvers.threads.slices(len(seen), BLOCK_ROWS):
        total, shared = np.zeros((2, len(seen[block]), len(seen)))
        for view in centres:
            squared = cdist(view[seen[block]], view[seen], "sqeuclidean")
            total += np.fmax(squared, 0)
            shared += squared >= 0
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios = (scatter[block, None] + scatter) / np.sqrt(total / shared)
        worst.append(np.fmax.reduce(np.where(total > 0, ratios, np.nan), axis=1))
    return _mean(np.concatenate(worst))


def _mean(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else None
