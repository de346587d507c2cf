"""Scales the numeric columns of a dense view."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.stored import storable

# `own-units`: any column may change its unit or origin with no effect. `one-unit`: the columns' sizes are
# comparable, so a column that varies more counts for more. `z-scores`: nothing but mean 0 and variance 1.
Scaling = Literal["own-units", "one-unit", "z-scores"]

# Past this skewness a column is an amount, such as spending, and is compared by ratios.
SKEWED = 1.5
# Values further than this many ranges outside the bulk of a column are pulled in.
FENCE = 2.0
FILL_AXES, FILL_PASSES = 30, 5


@storable("numbers")
@dataclass(frozen=True, eq=False)
class Numbers:
    """Clips `columns` (all, if None) and measures them from `origin` in `unit`s, in the data's precision.

    It then takes square roots, or the asinh of the `amounts` columns, fills missing cells and scales.
    """

    columns: Ints | None
    low: Floats
    high: Floats
    origin: Floats
    unit: Floats
    root: bool
    amounts: Ints
    fill: Floats
    centre: Floats
    factor: Floats
    # If given, missing cells are estimated from the others along these axes, and `fill` is only the first guess.
    axes: Floats | None = None

    def apply(self, data: Floats) -> Floats:
        values = self.measure(data)
        if self.axes is None:
            solvers.columns.standardise(values, self.fill, self.centre, self.factor)
            return values
        missing = np.isnan(values)
        solvers.columns.standardise(values, self.fill, self.centre, self.factor)
        rows = np.flatnonzero(missing.any(axis=1))
        holed, holes = values[rows], missing[rows]
        for _ in range(FILL_PASSES):
            holed = np.where(holes, holed @ self.axes @ self.axes.T, holed)
        values[rows] = holed
        return values

    def measure(self, data: Floats) -> Floats:
        data = data if self.columns is None else data.take(self.columns, axis=1)
        values = solvers.columns.measured(data, self.low, self.high, self.origin, self.unit)
        if self.root:
            np.sqrt(values, out=values)
        if len(self.amounts):
            values[:, self.amounts] = np.arcsinh(values[:, self.amounts])
        return values

    def names(self, names: list[str]) -> list[str]:
        return names if self.columns is None else [names[j] for j in self.columns]


def fit_numbers(sample: Floats, columns: Ints, scaling: Scaling, non_negative: bool) -> Numbers:
    """Columns that do not vary are dropped. The result is centred, unless it is to be non-negative."""
    ordered = np.ascontiguousarray(sample.T[columns])
    ordered.sort(axis=1)
    # NaN sorts last.
    counts, holed = np.full(len(ordered), len(sample)), np.isnan(ordered[:, -1])
    counts[holed] -= np.isnan(ordered[holed]).sum(axis=1)
    varies = ordered[:, 0] < ordered[np.arange(len(columns)), counts - 1]
    if not varies.all():
        columns, ordered, counts = columns[varies], ordered[varies], counts[varies]
    least, low, high = _bounds(ordered, counts)
    root = scaling == "one-unit" and bool((least >= 0).all())
    if root:
        low = origin = np.zeros_like(least)
    else:
        origin = np.minimum(least, 0) if non_negative and scaling == "one-unit" else least
        low = origin if non_negative else low
    unit = high - origin
    amounts = np.empty(0, int)
    if scaling == "own-units":
        amounts, typical = _amounts((np.clip(ordered.T, low, high) - origin) / unit)
        unit[amounts] *= typical

    # Single precision is faster, and is enough unless the data needs double or its range would overflow.
    single = sample.dtype == np.float32 and bool(
        np.all((np.abs(origin) + high - low < 1e37) & (unit > 1e-37))
    )
    low, high, origin, unit = np.array([low, high, origin, unit], np.float32 if single else np.float64)
    kept = None if len(columns) == sample.shape[1] else columns
    zeros = np.zeros(len(columns), np.float32)
    mean, spread = solvers.columns.moments(
        Numbers(kept, low, high, origin, unit, root, amounts, zeros, zeros, zeros).measure(sample)
    )
    factor = 1 / spread
    if scaling == "one-unit" and len(columns):
        # Halfway between raw values and z-scores: the spread of a column becomes the root of what it was.
        raw = spread * (np.sqrt(unit) if root else unit).astype(np.float64)
        factor *= np.sqrt(raw / raw.max())
    centre = zeros if non_negative else mean
    return Numbers(kept, low, high, origin, unit, root, amounts, mean, centre, factor.astype(np.float32))


def estimating_cells(numbers: Numbers, sample: Floats) -> Numbers:
    """Probabilistic PCA: an axis is trusted by how far its variance stands above half that of a typical column."""
    values = numbers.apply(sample)
    axes = solvers.reduction.principal_axes(values, FILL_AXES)
    variances = (values @ axes).var(axis=0)
    noise = 0.5 * values.var(axis=0).mean()
    return replace(numbers, axes=axes * np.sqrt(np.maximum(1 - noise / (variances + 1e-30), 0)))


def _bounds(ordered: Floats, counts: Ints) -> tuple[Floats, Floats, Floats]:
    """For each row of sorted values: the least one that is no outlier, and the fences."""

    def at(position: Ints) -> Floats:
        return np.clip(ordered[np.arange(len(ordered)), position].astype(np.float64), -1e300, 1e300)

    tail = np.where(counts >= 12, 1 + counts // 1000, 0)
    least, lower, upper, most = at(0 * tail), at(tail), at(counts - 1 - tail), at(counts - 1)
    lower, upper = np.where(lower < upper, lower, least), np.where(lower < upper, upper, most)
    low, high = lower - FENCE * (upper - lower), upper + FENCE * (upper - lower)
    return np.where(least < low, lower, least), low, high


def _amounts(values: Floats) -> tuple[Ints, Floats]:
    """The columns with a long upper tail, and the median positive value of each."""
    mean, spread = solvers.columns.moments(values)
    scores = np.nan_to_num((values - mean) / spread)
    amounts = np.flatnonzero(
        (scores * scores * scores).sum(axis=0) > SKEWED * (~np.isnan(values)).sum(axis=0)
    )
    return amounts, np.array([max(np.median(x[x > 0]), 1e-12) for x in values.T[amounts]])
