"""k-means on a dense or sparse matrix: seeding, Lloyd's sweeps and restarts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.monitor import Curve, Monitor
from viewfuse_engine.solvers import threads
from viewfuse_engine.solvers.centres import TILE, transposed, two_least
from viewfuse_engine.solvers.rows import Packed, add_row, kernel, pack, products, squared_norms

# Rows in one thread's piece of a large sweep.
PIECE = 32_768
# Restarts compete on a sample of this many rows a cluster, but no fewer than SAMPLE_FLOOR rows.
SAMPLE_PER_CLUSTER = 256
SAMPLE_FLOOR = 8192


@dataclass(frozen=True, eq=False)
class Partition:
    """Each row is labelled by its nearest centre. `curve` is the squared error after each sweep."""

    labels: Ints
    centres: Floats
    curve: Curve

    @property
    def objective(self) -> float:
        return self.curve.values[-1]


def kmeans(
    x: Matrix,
    k: int,
    seed: int,
    n_init: int = 10,
    max_iter: int = 100,
    tol: float = 1e-5,
    monitor: Monitor | None = None,
) -> Partition:
    """The best of `n_init` runs from greedy k-means++ seeds. The monitor is only ticked."""
    best = restarts(x, k, seed, n_init, max_iter, tol, monitor)[0]
    return best if len(best.labels) == x.shape[0] else refine(x, best.centres, max_iter, tol, monitor)


def restarts(
    x: Matrix,
    k: int,
    seed: int,
    n_init: int = 10,
    max_iter: int = 100,
    tol: float = 1e-5,
    monitor: Monitor | None = None,
) -> list[Partition]:
    """Every run, best first. On a large matrix they cover only a sample of its rows: use their centres."""
    rng = np.random.default_rng(seed)
    x = x if (rows := sample_rows(x.shape[0], k, rng)) is None else x[rows]
    packed, norms, width = pack(x), squared_norms(x), x.shape[1]
    draws = rng.random((n_init, k, 2 + int(np.log(k))))

    def run(draw: Floats) -> Partition:
        centres = _seed(packed, norms, width, draw)
        labels, values, converged = _converge(packed, norms, centres, max_iter, tol)
        return Partition(labels, centres, Curve(values.tolist(), converged=converged))

    work = 10.0 * n_init * x.size * k
    runs = threads.each(run, list(draws), work, monitor.tick if monitor else threads.no_tick)
    return sorted(runs, key=lambda run: run.objective)


def sample_rows(n: int, k: int, rng: np.random.Generator) -> Ints | None:
    """Enough ascending rows to find k centres on, or None where that is nearly all of them."""
    size = max(SAMPLE_FLOOR, SAMPLE_PER_CLUSTER * k)
    return np.sort(rng.choice(n, size, replace=False)) if n > 1.5 * size else None


def refine(
    x: Matrix, centres: Floats, max_iter: int = 100, tol: float = 1e-5, monitor: Monitor | None = None
) -> Partition:
    """Lloyd's sweeps from the given centres, until one gains less than `tol` of the squared error."""
    packed, norms, centres = pack(x), squared_norms(x), np.array(centres, np.float32, order="C")
    n, k = len(norms), len(centres)
    if n <= PIECE:
        labels, values, converged = _converge(packed, norms, centres, max_iter, tol)
        return Partition(labels, centres, Curve(values.tolist(), converged=converged))
    labels, slack = np.full(n, -1, np.int32), np.zeros(n, np.float32)
    sums, counts, drift = np.zeros(centres.shape), np.zeros(k), np.zeros(k, np.float32)
    total, curve = float(norms.sum(dtype=np.float64)), Curve()

    def sweep(piece: slice) -> tuple[int, Floats, Floats]:
        change = np.zeros_like(sums), np.zeros_like(counts)
        return _sweep(packed, norms, piece.start, piece.stop, centres, drift, labels, slack, *change), *change

    while True:
        tick = monitor.tick if monitor else threads.no_tick
        changes = threads.each(sweep, threads.slices(n, PIECE), float(x.size) * k, tick)
        moved, more_sums, more_counts = (sum(part) for part in zip(*changes, strict=True))
        sums, counts = sums + more_sums, counts + more_counts
        curve.values.append(_error(total, sums, counts, centres))
        if moved == 0 or settled(curve.values, tol) or len(curve.values) >= max_iter:
            return Partition(labels, centres, replace(curve, converged=len(curve.values) < max_iter))
        _recentre(packed, norms, labels, slack, sums, counts, centres, drift)


def settled(values: list[float], tol: float) -> bool:
    """Whether the last step changed the objective by no more than `tol` of itself."""
    return len(values) > 1 and abs(values[-2] - values[-1]) <= tol * abs(values[-1])


def assign(x: Matrix, centres: Floats) -> Ints:
    """The nearest centre of each row."""
    return refine(x, centres, max_iter=1).labels


@kernel
def _seed(x: Packed, norms: Any, width: int, draws: Any) -> Any:
    """Greedy k-means++: of a few rows drawn by squared distance, the one that lowers the error most."""
    n, (k, trials) = len(norms), draws.shape
    centres, rows = np.zeros((k, width), np.float32), np.arange(n)
    nearest, cumulative = np.full(n, np.inf, np.float32), np.arange(1.0, n + 1)
    picks, distances = np.empty(trials, np.int64), np.empty((trials, n), np.float32)
    for c in range(k):
        candidates = np.zeros((trials, width), np.float32)
        for t in range(trials):
            picks[t] = _first_above(cumulative, draws[c, t if c else 0] * cumulative[-1])
            add_row(candidates[t], x, picks[t], 1.0)
        columns = transposed(candidates)
        for start in range(0, n, TILE):
            dots = products(x, rows[start : start + TILE], columns)
            for t in range(trials):
                for r in range(len(dots)):
                    distances[t, start + r] = dots[r, t]
        best, least = 0, np.inf
        for t in range(trials):
            error, norm, own = 0.0, norms[picks[t]], distances[t]
            for i in range(n):
                own[i] = min(nearest[i], max(norms[i] + norm - np.float32(2) * own[i], np.float32(0)))
                error += own[i]
            if error < least:
                best, least = t, error
        add_row(centres[c], x, picks[best], 1.0)
        running = 0.0
        for i in range(n):
            nearest[i] = distances[best, i]
            running += nearest[i]
            cumulative[i] = running
    return centres


@kernel
def _first_above(ascending: Any, value: float) -> int:
    low, high = 0, len(ascending) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if ascending[middle] > value else (middle + 1, high)
    return low


@kernel
def _converge(x: Packed, norms: Any, centres: Any, max_iter: int, tol: float) -> Any:
    """Moves `centres` in place; gives the labels, the error after each sweep and whether it settled."""
    n, k = len(norms), len(centres)
    labels, slack = np.full(n, -1, np.int32), np.zeros(n, np.float32)
    sums, counts, drift = np.zeros(centres.shape), np.zeros(k), np.zeros(k, np.float32)
    values, total = np.empty(max_iter), 0.0
    for i in range(n):
        total += norms[i]
    for sweep in range(max_iter):
        if sweep:
            _recentre(x, norms, labels, slack, sums, counts, centres, drift)
        moved = _sweep(x, norms, np.int64(0), n, centres, drift, labels, slack, sums, counts)
        values[sweep] = _error(total, sums, counts, centres)
        if moved == 0 or (sweep > 0 and values[sweep - 1] - values[sweep] <= tol * values[sweep]):
            return labels, values[: sweep + 1], True
    return labels, values, False


@kernel
def _sweep(
    x: Packed,
    norms: Any,
    start: int,
    stop: int,
    centres: Any,
    drift: Any,
    labels: Any,
    slack: Any,
    sums: Any,
    counts: Any,
) -> int:
    """Relabel the rows, keeping `sums` and `counts` in step; gives how many moved.

    A row's slack is how much nearer its centre is than any other. While the centres have drifted less than
    that, its label cannot change and it is skipped (Hamerly's bound).
    """
    k, columns = len(centres), transposed(centres)
    lengths, farthest = np.zeros(k, np.float32), np.float32(0)
    for c in range(k):
        farthest = max(farthest, drift[c])
        for j in range(centres.shape[1]):
            lengths[c] += centres[c, j] * centres[c, j]
    due, waiting, moved = np.empty(TILE, np.int64), 0, 0
    for i in range(start, stop):
        slack[i] -= drift[labels[i]] + farthest
        due[waiting] = i
        waiting += slack[i] <= 0
        if waiting == TILE or (i == stop - 1 and waiting):
            best, first, second = two_least(products(x, due[:waiting], columns), np.float32(-2), lengths)
            for r in range(waiting):
                row = due[r]
                slack[row] = np.sqrt(max(second[r] + norms[row], 0)) - np.sqrt(max(first[r] + norms[row], 0))
                if best[r] != labels[row]:
                    _move(x, row, np.int64(best[r]), labels, sums, counts)
                    moved += 1
            waiting = 0
    return moved


@kernel
def _move(x: Packed, row: int, cluster: int, labels: Any, sums: Any, counts: Any) -> None:
    if labels[row] >= 0:
        add_row(sums[labels[row]], x, row, -1.0)
        counts[labels[row]] -= 1
    add_row(sums[cluster], x, row, 1.0)
    counts[cluster] += 1
    labels[row] = cluster


@kernel
def _error(total: float, sums: Any, counts: Any, centres: Any) -> float:
    for c in range(len(centres)):
        for j in range(centres.shape[1]):
            total += centres[c, j] * (counts[c] * centres[c, j] - 2 * sums[c, j])
    return max(total, 0.0)


@kernel
def _recentre(
    x: Packed, norms: Any, labels: Any, slack: Any, sums: Any, counts: Any, centres: Any, drift: Any
) -> None:
    for c in range(len(centres)):
        row = _costliest(x, norms, labels, counts, centres) if counts[c] == 0 else -1
        if row >= 0:
            _move(x, row, c, labels, sums, counts)
            slack[row] = 0
    for c in range(len(centres)):
        shift = 0.0
        if counts[c] > 0:
            share = 1 / counts[c]
            for j in range(centres.shape[1]):
                mean = np.float32(sums[c, j] * share)
                shift += (mean - centres[c, j]) ** 2
                centres[c, j] = mean
        drift[c] = np.sqrt(shift)


@kernel
def _costliest(x: Packed, norms: Any, labels: Any, counts: Any, centres: Any) -> int:
    """The row that should refill an empty cluster, or -1 if every row already lies on its centre."""
    best, most, gap = -1, 0.0, np.empty(centres.shape[1], np.float32)
    for i in range(len(labels)):
        if counts[labels[i]] > 1:
            for j in range(len(gap)):
                gap[j] = centres[labels[i], j]
            add_row(gap, x, i, -1.0)
            cost = -1e-6 * norms[i]
            for j in range(len(gap)):
                cost += gap[j] * gap[j]
            if cost > most:
                best, most = i, cost
    return best
