"""A sample joins the cluster that a linear discriminant and its nearest fitted samples together favour."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.placement.fusion import Fusion
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable

# A cluster's score gains VOTE_WEIGHT x log(its share of the votes + VOTE_FLOOR).
VOTE_WEIGHT = 2.0
VOTE_FLOOR = 0.01
# The lead over the next cluster's score at which confidence is one half.
HALF_CONFIDENT = 5.0


def vote_scores(shares: Floats) -> Floats:
    return np.float32(VOTE_WEIGHT) * np.log(shares + np.float32(VOTE_FLOOR))


def by_best_score(scores: Floats) -> Placement:
    """Confidence is 0 on the border with another cluster, and nears 1 far from any. Overwrites `scores`."""
    rows, labels = np.arange(len(scores)), scores.argmax(axis=1)
    best = scores[rows, labels]
    scores[rows, labels] = -np.inf
    lead = best - scores[rows, scores.argmax(axis=1)]
    return Placement(labels.astype(np.int32), 1 - HALF_CONFIDENT / (HALF_CONFIDENT + lead))


@storable("voters")
@dataclass(frozen=True, eq=False)
class Voters:
    """Fitted samples. A vote counts by inverse squared distance, so a voter gets its own label back."""

    coordinates: Floats
    labels: Ints
    neighbours: int

    def shares(self, coordinates: Floats, k: int) -> Floats:
        found = solvers.neighbours.query(self.coordinates, coordinates, self.neighbours, norms=self._norms)
        closeness = 1 / (found.squared + 1e-6 * found.squared[:, -1:] + 1e-30)
        closeness /= closeness.sum(axis=1, keepdims=True)
        cells = self.labels[found.indices] + k * np.arange(len(coordinates))[:, None]
        return np.bincount(cells.ravel(), closeness.ravel(), k * len(coordinates)).reshape(-1, k)

    @cached_property
    def _norms(self) -> Floats:
        return solvers.rows.squared_norms(self.coordinates)


@storable("discriminant-vote")
@dataclass(frozen=True, eq=False)
class DiscriminantVote:
    """`slopes` and `offsets` score a fused row; `metric` takes it to where neighbours are sought."""

    fusion: Fusion
    slopes: Floats
    offsets: Floats
    metric: Floats
    voters: Voters | None

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        fused = self.fusion.apply(views, n)
        scores = fused @ self.slopes
        scores += self.offsets
        if self.voters is not None:
            scores += vote_scores(self.voters.shares(fused @ self.metric, len(self.offsets)))
        return by_best_score(scores)

    def embed(self, views: Sequence[Prepared], n: int) -> Floats:
        return self.fusion.apply(views, n) @ self.metric
