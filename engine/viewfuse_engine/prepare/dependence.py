"""Weighs a table's discrete columns by how well its other columns predict them.

A column with few values always falls into perfect groups. At full weight, an unrelated yes or no would decide
every sample's neighbours, and so the clusters.
"""

from dataclasses import dataclass

import numpy as np

from viewfuse_engine.arrays import Floats
from viewfuse_engine.prepare.steps import SameColumns
from viewfuse_engine.prepare.table import MAX_FACTS, Table
from viewfuse_engine.stored import storable

# A numeric column with no more values than this is discrete.
FEW_VALUES = 5
# The share of its variance that an unrelated column keeps.
LEAST_SHARE = 0.03


@storable("column-weights")
@dataclass(frozen=True, eq=False)
class ColumnWeights(SameColumns):
    factors: Floats

    def apply(self, data: Floats) -> Floats:
        return data * self.factors


def fit_dependence(table: Table, values: Floats) -> ColumnWeights | None:
    """`values` is a sample of the table's output. None if there is nothing to weigh."""
    n, width = values.shape
    if not 1 < width <= min(MAX_FACTS, n // 2) or not (discrete := _discrete(table, values)):
        return None
    covariance = np.cov(values, rowvar=False)
    ridge = 1e-3 * covariance.diagonal().mean()
    precision = np.linalg.inv(covariance + ridge * np.eye(width))
    factors = np.ones(width, np.float32)
    for own in discrete:
        residual = np.linalg.inv(precision[own, own]).trace() - ridge * (own.stop - own.start)
        # Even unrelated columns explain width / n of the variance.
        explained = 1 - residual / (covariance[own, own].trace() + 1e-30) * n / (n - width)
        factors[own] = np.sqrt(np.clip(explained, LEAST_SHARE, 1))
    return ColumnWeights(factors)


def _discrete(table: Table, values: Floats) -> list[slice]:
    """The output columns of each discrete input column."""
    widths = [len(category.levels) for category in table.categories]
    numeric = values.shape[1] - sum(widths)
    ordered = np.sort(values[:: len(values) // 500 + 1, :numeric], axis=0)
    few = np.flatnonzero(np.count_nonzero(np.diff(ordered, axis=0), axis=0) < FEW_VALUES)
    ends = numeric + np.cumsum(widths, dtype=int)
    return [slice(j, j + 1) for j in few] + [slice(end - w, end) for end, w in zip(ends, widths, strict=True)]
