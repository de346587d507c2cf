"""Refines a partition by linear discriminants and neighbours' votes, each learned from the last round's labels."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.special import softmax

from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.placement.discriminant_vote import vote_scores
from viewfuse_engine.solvers import smoothing
from viewfuse_engine.solvers.centres import totals

# The shared covariance is drawn this far towards a sphere.
SHRINKAGE = 0.2
# Log-likelihoods count half: real clusters are not normal, so the model is surer than it should be.
TRUST = 0.5
MAX_ROUNDS = 25
SETTLED = 0.002


@dataclass(frozen=True, eq=False)
class Refined:
    """`scores` are the discriminant's, `x @ slopes + offsets`, plus those of the votes."""

    scores: Floats
    slopes: Floats
    offsets: Floats


def refine(x: Floats, graph: Sparse, labels: Ints, twins: Ints, monitor: Monitor) -> Refined:
    """Each round reports the mean of -log(probability of a sample's cluster). No round may empty a cluster.

    Rows with the same number in `twins` are identical, and end with the same scores.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    k, gram = labels.max() + 1, (x.T @ x).astype(np.float64)
    shares, curve = np.eye(k, dtype=np.float32)[labels], monitor.restart()
    for _ in range(MAX_ROUNDS):
        slopes, offsets = _discriminant(x, gram, shares)
        linear = x @ slopes + offsets
        scores = linear + vote_scores(smoothing.diffuse(graph, shares, 1, 0, monitor))
        if emptied := np.bincount(scores.argmax(axis=1), minlength=k).min() == 0:
            # A cluster too small to win a vote: each sample votes for itself instead, and that is the end.
            scores = linear + vote_scores(np.eye(k, dtype=np.float32)[labels])
        shares = softmax(scores, axis=1)
        moved, labels = np.mean(scores.argmax(axis=1) != labels), scores.argmax(axis=1)
        monitor.step(-np.log(shares.max(axis=1)).mean(), moved=moved)
        curve.converged = bool(moved <= SETTLED)
        if curve.converged or emptied:
            break
    sums, sizes = totals(scores, twins, twins.max() + 1)
    shared = (sums / sizes[:, None]).astype(np.float32)[twins]
    kept = np.unique(shared.argmax(axis=1))
    return Refined(shared[:, kept], slopes[:, kept], offsets[kept])


def _discriminant(x: Floats, gram: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Normal clusters with one covariance, fitted to soft memberships."""
    sizes = shares.sum(axis=0, dtype=np.float64)
    centres = (shares.T @ x) / sizes[:, None]
    within = (1 - SHRINKAGE) * (gram - (centres.T * sizes) @ centres)
    floor = SHRINKAGE / (1 - SHRINKAGE) * max(within.diagonal().mean(), 0) + 1e-5 * gram.trace() + 1e-20
    within[np.diag_indices(len(within))] += floor
    slopes = TRUST * len(x) * scipy.linalg.cho_solve(scipy.linalg.cho_factor(within), centres.T)
    return slopes.astype(np.float32), (-0.5 * (centres * slopes.T).sum(axis=1)).astype(np.float32)
