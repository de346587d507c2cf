"""What each view says of a sample: the clusters of its neighbours, or in a graph of the nodes it links to."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.analysis.partitions import membership
from viewfuse_engine.analysis.space import Embedded, Space
from viewfuse_engine.arrays import Floats, Ints, Sparse


@dataclass(frozen=True, eq=False)
class Votes:
    """One view's votes on the examined samples that have a neighbour in it."""

    rows: Ints
    labels: Ints
    # Samples x clusters; each row sums to 1.
    shares: Sparse
    # The share that each cluster would get from random neighbours.
    chance: Floats

    @cached_property
    def own(self) -> Floats:
        """The share that goes to each sample's own cluster."""
        return self.shares.multiply(membership(self.labels, len(self.chance))).sum(axis=1)

    @cached_property
    def winners(self) -> Ints:
        # By rising share within each row, so that a row's last entry is its largest.
        rows = np.repeat(np.arange(len(self.rows)), np.diff(self.shares.indptr))
        return self.shares.indices[np.lexsort((self.shares.data, rows))[self.shares.indptr[1:] - 1]]

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self.chance))

    @property
    def support(self) -> Floats:
        """By cluster: 0 if members' neighbours are members by chance alone, 1 if always. NaN if unknown."""
        with np.errstate(invalid="ignore", divide="ignore"):
            kept = np.bincount(self.labels, self.own, len(self.chance)) / self.sizes
            return np.where(self.chance < 1 - 1e-9, (kept - self.chance) / (1 - self.chance), np.nan)


def cast(space: Space, labels: Ints, k: int) -> list[Votes]:
    """`labels` has no gaps and covers the whole dataset. Noise neither votes nor is voted on."""
    return [_cast(view, labels, labels[space.samples][view.rows], k) for view in space.views]


def _cast(view: Embedded, everyone: Ints, labels: Ints, k: int) -> Votes:
    if view.links is not None:
        counts = view.links @ membership(everyone[view.view.rows], k)
        reach = counts.sum(axis=0)
    else:
        reach = np.bincount(labels[labels >= 0], minlength=k)
        # A member of a small cluster is not asked for more neighbours than the cluster could give it.
        asked = np.arange(view.neighbours.shape[1]) < np.maximum(reach[labels] - 1, 1)[:, None]
        counts = solvers.graphs.from_lists(view.neighbours, asked.astype(np.float32)) @ membership(labels, k)
    totals = counts.sum(axis=1)
    voted = np.flatnonzero((totals > 0) & (labels >= 0))
    shares = counts[voted]
    shares.data /= np.repeat(totals[voted], np.diff(shares.indptr))
    return Votes(view.rows[voted], labels[voted], shares, reach / max(reach.sum(), 1e-300))


def agreement(votes: list[Votes], n: int) -> float | None:
    """Cohen's kappa between the winners of two views, averaged over pairs by the samples they share."""
    winners = np.full((len(votes), n), -1)
    for v, view in enumerate(votes):
        winners[v, view.rows] = view.winners
    total, count, k = 0.0, 0, len(votes[0].chance)
    for a, b in combinations(winners, 2):
        both = (a >= 0) & (b >= 0)
        if shared := int(both.sum()):
            chance = np.bincount(a[both], minlength=k) @ np.bincount(b[both], minlength=k) / shared**2
            total += shared * (np.mean(a[both] == b[both]) - chance) / max(1 - chance, 1e-12)
            count += shared
    return total / count if count else None
