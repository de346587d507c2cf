"""Work on each column of a dense matrix, in one pass. numpy makes several, and is slow on short rows."""

from typing import Any

import numpy as np

from viewfuse_engine.arrays import Floats
from viewfuse_engine.solvers.rows import kernel, pack


def measured(data: Floats, low: Floats, high: Floats, origin: Floats, unit: Floats) -> Floats:
    """(data, clipped, - origin) / unit as float32, worked out in the greater of their precisions. NaN stays."""
    out, precision = np.empty(data.shape, np.float32), np.result_type(data, low)
    _measure(*(np.require(part, precision, ["C", "W"]) for part in (data, low, high, origin, unit)), out)
    return out


def standardise(values: Floats, fill: Floats, centre: Floats, factor: Floats) -> None:
    """In place: (values - centre) x factor, with `fill` for NaN."""
    _standardise(values, pack(fill), pack(centre), pack(factor))


def moments(values: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each column's present cells."""
    values, width = pack(values), values.shape[1]
    counts, sums, _ = _sums(values, np.zeros(width, np.float32))
    mean = (sums / counts).astype(np.float32)
    return mean, np.maximum(np.sqrt(_sums(values, mean)[2] / counts), 1e-12).astype(np.float32)


@kernel
def _measure(data: Any, low: Any, high: Any, origin: Any, unit: Any, out: Any) -> None:
    for i in range(len(data)):
        row, target = data[i], out[i]
        for j in range(len(row)):
            value = low[j] if row[j] < low[j] else row[j]
            target[j] = ((high[j] if value > high[j] else value) - origin[j]) / unit[j]


@kernel
def _standardise(values: Any, fill: Any, centre: Any, factor: Any) -> None:
    for i in range(len(values)):
        row = values[i]
        for j in range(len(row)):
            row[j] = ((row[j] if row[j] == row[j] else fill[j]) - centre[j]) * factor[j]


@kernel
def _sums(values: Any, origin: Any) -> Any:
    """Of each column's present cells: their number, and the sums of their gaps from the origin and of the squares."""
    counts, sums, squares = np.zeros(len(origin)), np.zeros(len(origin)), np.zeros(len(origin))
    for i in range(len(values)):
        row = values[i]
        for j in range(len(row)):
            present = row[j] == row[j]
            gap = np.float64(row[j] - origin[j]) if present else 0.0
            counts[j] += 1.0 if present else 0.0
            sums[j] += gap
            squares[j] += gap * gap
    return counts, sums, squares
