"""Random walks on a graph, and the symmetric matrix whose eigenvectors cut one."""

import numpy as np

from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.solvers.rows import dense

# The chance of a jump to any node, which gives the walk a single stationary distribution.
JUMP = 0.01


def transitions(graph: Matrix) -> Floats:
    """Dense rows that sum to 1. From an isolated node the walk goes anywhere."""
    links = dense(graph)
    degrees = links.sum(axis=1, keepdims=True)
    return np.divide(links, degrees, out=np.full_like(links, 1 / len(links)), where=degrees > 0)


def affinity(chain: Floats) -> Floats:
    """The symmetric part of diag(pi)^(1/2) P diag(pi)^(-1/2), with pi stationary (Zhou et al., 2005)."""
    n = len(chain)
    chain = (1 - JUMP) * chain + JUMP / n
    stationary: Floats = np.full(n, 1 / n, np.float32)
    for _ in range(1000):
        stationary, before = stationary @ chain, stationary
        if np.abs(stationary - before).sum() < 1e-5:
            break
    root = np.sqrt(stationary)
    balanced = root[:, None] * chain / root
    return (balanced + balanced.T) / 2
