"""A sample joins the cluster that a linear discriminant and its nearest fitted samples together favour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.placement.fusion import Fusion
from viewfuse_engine.placement.neighbour_vote import NeighbourVote
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable

# A cluster's score gains VOTE_WEIGHT x log(its share of the votes + VOTE_FLOOR).
VOTE_WEIGHT = 2.0
VOTE_FLOOR = 0.01
# No vote can overturn a greater lead than this, so the neighbours are not sought, and are taken to agree.
DECISIVE = VOTE_WEIGHT * np.log(1 / VOTE_FLOOR + 1)
# The lead over the next cluster's score at which confidence is one half.
HALF_CONFIDENT = 5.0


def vote_scores(shares: Floats) -> Floats:
    return np.float32(VOTE_WEIGHT) * np.log(shares + VOTE_FLOOR, dtype=np.float32)


def by_best_score(scores: Floats) -> Placement:
    """Confidence is 0 on the border with another cluster, and nears 1 far from any. Overwrites `scores`."""
    labels, lead = _best_and_lead(scores)
    return Placement(labels.astype(np.int32), 1 - HALF_CONFIDENT / (HALF_CONFIDENT + lead))


def _best_and_lead(scores: Floats) -> tuple[Ints, Floats]:
    rows, labels = np.arange(len(scores)), scores.argmax(axis=1)
    best = scores[rows, labels]
    scores[rows, labels] = -np.inf
    return labels, best - scores[rows, scores.argmax(axis=1)]


@storable("discriminant-vote")
@dataclass(frozen=True, eq=False)
class DiscriminantVote:
    """`slopes` and `offsets` score a fused row; `metric` takes it to where neighbours are sought."""

    fusion: Fusion
    slopes: Floats
    offsets: Floats
    metric: Floats
    voters: NeighbourVote | None

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        fused = self.fusion.apply(views, n)
        scores = fused @ self.slopes
        scores += self.offsets
        if self.voters is not None:
            best, lead = _best_and_lead(scores.copy())
            shares, doubtful = np.eye(scores.shape[1], dtype=np.float32)[best], lead <= DECISIVE
            shares[doubtful] = self.voters.shares(0, fused[doubtful] @ self.metric)
            scores += vote_scores(shares)
        return by_best_score(scores)

    def embed(self, views: Sequence[Prepared], n: int) -> Floats:
        return self.fusion.apply(views, n) @ self.metric
