"""The networks of similarity network fusion, and their cross-diffusion P_v <- S_v mean(other P) S_v^T."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import graphs, neighbours, threads
from viewfuse_engine.solvers.neighbours import Neighbours
from viewfuse_engine.solvers.rows import Packed, kernel, pack
from viewfuse_engine.solvers.sparse_product import multiply

# Columns taken through a whole product at once; a panel of them stays in the processor's cache.
PANEL = 64


def affinity(x: Matrix, found: Neighbours, alpha: float, squared: bool) -> Floats:
    """exp(-d^2 / (2 s^2)) / s, where s is alpha x the mean of d and both samples' mean neighbour distance."""
    power = 1 if squared else 0.5
    distances, reach = neighbours.all_squared(x, x) ** power, (found.squared**power).mean(axis=1)
    unit = reach.mean() + 1e-3 * distances.mean() + 1e-20
    reach = np.maximum(reach, 1e-2 * unit)
    width = distances + reach
    width += reach[:, None]
    width *= np.float32(alpha / 3)
    distances /= width
    np.square(distances, out=distances)
    # The bound keeps out denormal numbers, which are very slow.
    np.exp(np.maximum(-0.5 * distances, -40, out=distances), out=distances)
    distances /= width / unit
    return distances


def fuse(networks: list[Floats], count: int, rounds: int, monitor: Monitor) -> Floats:
    """Overwrites the symmetric `networks`. Each view diffuses along its `count` strongest links, its own included."""
    for network in networks:
        normalise(network)
    kernels, n = [_strongest(network, count) for network in networks], len(networks[0])
    total = _summed(networks)

    def diffuse(v: int) -> None:
        _diffuse(total, networks[v], kernels[v], np.empty_like(total))
        normalise(networks[v])

    for _ in range(rounds):
        threads.each(diffuse, range(len(networks)), 2.0 * n * n * count * len(networks), monitor.tick)
        total, before = _summed(networks), total
        before -= total
        monitor.step(np.linalg.norm(before) / len(networks))
    monitor.curve.converged = rounds > 0 and monitor.curve.values[-1] <= 0.01 * max(monitor.curve.values)
    normalise(total)
    return total


def _summed(networks: Sequence[Floats]) -> Floats:
    total = networks[0] + networks[1]
    for network in networks[2:]:
        total += network
    return total


def _strongest(network: Floats, count: int) -> Packed:
    indices = np.sort(np.argpartition(network, -count, axis=1)[:, -count:], axis=1)
    weights = np.take_along_axis(network, indices, axis=1)
    return pack(graphs.from_lists(indices, weights / weights.sum(axis=1, keepdims=True)))


@kernel
def normalise(network: Any) -> None:
    """Rows scaled to put 1/2 on the diagonal and 1/2 off it, then averaged with the transpose."""
    n = len(network)
    scale = np.empty(n, np.float32)
    for i in range(n):
        row, total = network[i], np.float32(0)
        row[i] = 0
        for j in range(n):
            total += row[j]
        scale[i] = 0.25 / total if total > 1e-30 else 0
    for i in range(n):
        row, own = network[i], scale[i]
        for j in range(n):
            row[j] *= own + scale[j]
        row[i] = 0.5


@kernel
def _diffuse(total: Any, network: Any, local: Packed, half: Any) -> None:
    """network <- S (total - network) S^T, as S applied twice with a transposition between."""
    n = len(network)
    panel, image = np.zeros((n, PANEL), np.float32), np.empty((n, PANEL), np.float32)
    for start in range(0, n, PANEL):
        width = min(PANEL, n - start)
        for i in range(n):
            whole, own, target = total[i, start:], network[i, start:], panel[i]
            for j in range(width):
                target[j] = max(whole[j] - own[j], np.float32(0))
        multiply(local, panel, image)
        for tile in range(0, n, 16):
            for j in range(width):
                target = half[start + j]
                for i in range(tile, min(tile + 16, n)):
                    target[i] = image[i, j]
    for start in range(0, n, PANEL):
        width = min(PANEL, n - start)
        for i in range(n):
            source, target = half[i, start:], panel[i]
            for j in range(width):
                target[j] = source[j]
        multiply(local, panel, image)
        for i in range(n):
            source, target = image[i], network[i, start:]
            for j in range(width):
                target[j] = source[j]
