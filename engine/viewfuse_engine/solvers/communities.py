"""Communities of high modularity, by Louvain's method (Blondel et al., 2008)."""

from typing import Any

import numpy as np

from viewfuse_engine.arrays import Ints, Sparse
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import graphs, threads
from viewfuse_engine.solvers.rows import Packed, kernel, pack

SEARCH_STEPS = 10
MAX_PASSES = 20


def find(
    graph: Sparse, allowed: range, resolution: float, n_init: int, seed: int, monitor: Monitor
) -> tuple[Ints, float]:
    """The best of `n_init` runs, and their resolution: the given one, unless it gives a number not `allowed`."""
    low, high = 0.0, np.inf
    for _ in range(SEARCH_STEPS):
        monitor.tick()
        found = int(louvain(graph, resolution, seed).max()) + 1
        if found in allowed:
            break
        low, high = (resolution, high) if found < allowed[0] else (low, resolution)
        resolution = high / 3 if low == 0 else 3 * low if high == np.inf else (low * high) ** 0.5
    else:
        # Too many can be merged; too few cannot be split.
        resolution = high if high < np.inf else resolution

    def run(number: int) -> tuple[bool, float, Ints]:
        labels = _merged(graph, louvain(graph, resolution, seed + number), allowed[-1])
        return labels.max() + 1 in allowed, modularity(graph, labels, resolution), labels

    runs = threads.each(run, range(n_init), 100.0 * graph.nnz * n_init, monitor.tick)
    return max(runs, key=lambda run: run[:2])[2], float(resolution)


def louvain(graph: Sparse, resolution: float, seed: int) -> Ints:
    rng, labels = np.random.default_rng(seed), np.arange(graph.shape[0])
    while True:
        degrees = graphs.degrees(graph).astype(np.float64)
        moved = _move_nodes(
            pack(graph), degrees, resolution / max(degrees.sum(), 1e-30), rng.permutation(len(degrees))
        )
        groups = np.unique(moved, return_inverse=True)[1]
        if groups.max() + 1 == len(degrees):
            return labels
        labels, graph = groups[labels], _between(graph, groups)


def modularity(graph: Sparse, labels: Ints, resolution: float) -> float:
    links = _between(graph, labels)
    total = max(float(links.sum()), 1e-30)
    return float(links.trace() / total - resolution * np.square(graphs.degrees(links) / total).sum())


def _between(graph: Sparse, labels: Ints) -> Sparse:
    members = graphs.from_lists(labels[:, None].astype(np.int32), np.ones(len(labels)), labels.max() + 1)
    return members.T.tocsr() @ (graph @ members)


def _merged(graph: Sparse, labels: Ints, most: int) -> Ints:
    """Join the smallest community to the one it is most densely linked with, until at most `most` are left."""
    links, sizes = _between(graph, labels).toarray(), np.bincount(labels).astype(float)
    merged = np.arange(len(sizes))
    for _ in range(len(sizes) - most):
        smallest = np.argmin(np.where(sizes > 0, sizes, np.inf))
        size, sizes[smallest] = sizes[smallest], 0
        target = np.argmax(np.where(sizes > 0, links[smallest] / np.maximum(sizes, 1), -1))
        links[target] += links[smallest]
        links[:, target] += links[:, smallest]
        sizes[target] += size
        merged[merged == smallest] = target
    labels = np.unique(merged, return_inverse=True)[1][labels]
    return labels.astype(np.int32)


@kernel
def _move_nodes(graph: Packed, degrees: Any, expected: float, order: Any) -> Any:
    """Move each node to the community that gains most, and look again at the neighbours of those that moved."""
    weights, indices, indptr = graph
    n = len(degrees)
    community, volume = np.arange(n), degrees.copy()
    pull, met, due = np.zeros(n), np.empty(n, np.int64), np.ones(n, np.bool_)
    for _ in range(MAX_PASSES):
        for i in order:
            if not due[i]:
                continue
            due[i], own, count = False, community[i], 0
            for p in range(indptr[i], indptr[i + 1]):
                if indices[p] != i and weights[p] > 0:
                    c = community[indices[p]]
                    met[count] = c
                    count += pull[c] == 0
                    pull[c] += weights[p]
            volume[own] -= degrees[i]
            best, most = own, pull[own] - expected * degrees[i] * volume[own] + 1e-9
            for c in met[:count]:
                gain, pull[c] = pull[c] - expected * degrees[i] * volume[c], 0
                if gain > most:
                    best, most = c, gain
            community[i] = best
            volume[best] += degrees[i]
            for p in range(indptr[i], indptr[i + 1] if best != own else 0):
                due[indices[p]] |= community[indices[p]] != best
    return community
