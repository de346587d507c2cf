"""Steps that lower a non-negative least-squares problem, in place.

With f_i the columns of the r x m `factor`, each lowers sum_i f_i' gram f_i - 2 f_i' cross_i + ridge_i |f_i|^2.
"""

from typing import Any, Literal

import numpy as np

from viewfuse_engine.arrays import Floats
from viewfuse_engine.solvers.proximal import simplex_in_place
from viewfuse_engine.solvers.rows import kernel, pack

Solver = Literal["hals", "multiplicative", "projected-gradient"]
# What each row of a factor is held on. The sphere's rows are non-negative, unless it is the signed one.
Surface = Literal["simplex", "sphere", "signed-sphere"]

# The products that make `cross` cost more than a pass over the components, so each is used several times.
REPEATS = 3
TILE = 256
# Multiplicative steps cannot leave 0, and denormal numbers are slow.
TINY = np.float32(1e-15)


def lower(
    factor: Floats,
    gram: Floats,
    cross: Floats,
    ridge: Floats | float = 0.0,
    solver: Solver = "hals",
    repeats: int = REPEATS,
) -> None:
    gram, ridges = pack(gram), _spread(ridge, factor)
    if solver == "hals":
        _by_components(factor, gram, pack(cross), ridges, repeats)
    elif solver == "multiplicative":
        factor *= cross / (gram @ factor + ridges * factor + TINY)
        np.maximum(factor, TINY, out=factor)
    else:
        steps = 1 / (np.linalg.eigvalsh(gram)[-1] + ridges + TINY)
        for _ in range(repeats):
            factor += steps * (cross - gram @ factor - ridges * factor)
            np.maximum(factor, 0, out=factor)


def lower_on(
    surface: Surface,
    radius: float,
    factor: Floats,
    gram: Floats,
    cross: Floats,
    ridge: Floats | float = 0.0,
    weights: Floats | float = 1.0,
) -> None:
    """With each row's sum or length held at `radius`. Column i's part of the problem counts `weights[i]` times."""
    ridges, shares = _spread(ridge, factor), _spread(weights, factor)
    code = ("simplex", "sphere", "signed-sphere").index(surface)
    _by_rows(factor, pack(gram), pack(cross), ridges, shares, code, float(radius))


def to_sphere(row: Floats, radius: float) -> Floats:
    """The nearest non-negative vector of that length."""
    row = row.astype(np.float32)
    _to_sphere(row, float(radius), False)
    return row


def _spread(value: Floats | float, factor: Floats) -> Floats:
    return np.full(factor.shape[1], value, np.float32)


@kernel
def _by_components(factor: Any, gram: Any, cross: Any, ridge: Any, repeats: int) -> None:
    """Hierarchical alternating least squares, on a few columns at a time so that they stay in the cache."""
    rank, m = factor.shape
    rest = np.empty(TILE, np.float32)
    for start in range(0, m, TILE):
        stop = min(start + TILE, m)
        ridges = ridge[start:stop]
        for turn in range(repeats * rank):
            k = turn % rank
            _unexplained(rest, factor, gram[k], cross[k], k, start, stop)
            row, own = factor[k, start:stop], gram[k, k]
            for i in range(len(row)):
                curvature = own + ridges[i]
                row[i] = max(rest[i], np.float32(0)) / curvature if curvature > 1e-30 else row[i]


@kernel
def _unexplained(out: Any, factor: Any, gram: Any, cross: Any, k: int, start: int, stop: int) -> None:
    """cross - gram @ factor over the columns from `start`, leaving out component k."""
    given = cross[start:stop]
    for i in range(len(given)):
        out[i] = given[i]
    last = len(gram) - 1
    # Four components a pass: the loop is bound by reading and writing `out`.
    for j in range(0, last + 1, 4):
        a, b = factor[j, start:stop], factor[min(j + 1, last), start:stop]
        c, d = factor[min(j + 2, last), start:stop], factor[min(j + 3, last), start:stop]
        p, q, r, s = (
            _other(gram, j, k),
            _other(gram, j + 1, k),
            _other(gram, j + 2, k),
            _other(gram, j + 3, k),
        )
        for i in range(len(given)):
            out[i] -= p * a[i] + q * b[i] + r * c[i] + s * d[i]


@kernel
def _other(gram: Any, j: int, k: int) -> Any:
    return gram[j] if j < len(gram) and j != k else np.float32(0)


@kernel
def _by_rows(
    factor: Any, gram: Any, cross: Any, ridge: Any, weights: Any, surface: int, radius: float
) -> None:
    """Where curvatures differ along a row, the largest stands for all, so that a projection is the minimiser."""
    rank, m = factor.shape
    rest, bounds = np.empty(m, np.float32), np.array([0, m])
    heaviest, stiffest = np.float32(0), np.float32(0)
    for i in range(m):
        heaviest, stiffest = max(heaviest, weights[i]), max(stiffest, weights[i] * ridge[i])
    for k in range(rank):
        row, own = factor[k], gram[k, k]
        curvature = heaviest * own + stiffest
        if curvature > 1e-30:
            _unexplained(rest, factor, gram[k], cross[k], k, np.int64(0), m)
            step = np.float32(1) / curvature
            for i in range(m):
                row[i] += step * weights[i] * (rest[i] - (own + ridge[i]) * row[i])
        if surface == 0:
            _rescale(row, 1 / radius)
            simplex_in_place(row, bounds)
            _rescale(row, radius)
        else:
            _to_sphere(row, radius, surface == 2)


@kernel
def _to_sphere(row: Any, radius: float, signed: bool) -> None:
    total = 0.0
    for i in range(len(row)):
        total += np.float64(row[i] if signed else max(row[i], np.float32(0))) ** 2
    if total == 0:
        largest = np.argmax(row)
        _rescale(row, 0.0)
        row[largest] = radius
        return
    scale = np.float32(radius / np.sqrt(total))
    for i in range(len(row)):
        row[i] = scale * (row[i] if signed else max(row[i], np.float32(0)))


@kernel
def _rescale(row: Any, by: float) -> None:
    for i in range(len(row)):
        row[i] *= np.float32(by)
