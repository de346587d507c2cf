"""Chooses the samples and values that an analysis examines. The choice is the same on every run."""

import numpy as np
import scipy.sparse as sp

from viewfuse_engine.analysis.partitions import membership
from viewfuse_engine.arrays import Floats, Ints

# Even in a sample, a cluster should have enough members to be each other's neighbours.
LEAST_PER_CLUSTER = 30
MAX_SCORED = 10_000


def draw(among: Ints, size: int, seed: int = 0) -> Ints:
    """At most `size` of the given positions, ascending."""
    return among if len(among) <= size else np.sort(np.random.default_rng(seed).choice(among, size, False))


def draw_for_scoring(among: Ints, size: int, k: int) -> Ints:
    """More than `size` where many clusters need it, but never so many that all their pairs cost too much."""
    return draw(among, min(max(size, 5 * k), MAX_SCORED))


def draw_from_clusters(labels: Ints, size: int) -> Ints:
    """About `size` clustered samples, drawn evenly, with a few more from clusters that would be missed."""
    drawn = draw(np.flatnonzero(labels >= 0), size)
    sizes = np.bincount(labels[labels >= 0])
    least = int(np.clip(size // max(len(sizes), 1), 2, LEAST_PER_CLUSTER))
    short = np.bincount(labels[drawn], minlength=len(sizes)) < np.minimum(sizes, least)
    if not short.any():
        return drawn
    members = sp.csr_array(membership(labels, len(sizes)).T)
    extra = [draw(members[[c]].indices, least) for c in np.flatnonzero(short)]
    return np.union1d(drawn, np.concatenate(extra))


def commonest(codes: Ints | Floats, count: int) -> Ints:
    """At most `count` of the codes, by falling frequency."""
    distinct, counts = np.unique(codes.astype(int), return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:count]]
