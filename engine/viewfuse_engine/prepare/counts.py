"""Weights for counts of terms or items, and for the links of a graph."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from viewfuse_engine.arrays import Floats, Ints, Matrix, Sparse
from viewfuse_engine.prepare.steps import SameColumns
from viewfuse_engine.stored import storable


@storable("log-counts")
@dataclass(frozen=True, eq=False)
class LogCounts(SameColumns):
    """log(1 + count), with counts measured in `unit` so that their scale does not matter."""

    unit: float

    def apply(self, data: Matrix) -> Sparse:
        counts = sp.csr_array(np.nan_to_num(data)) if isinstance(data, np.ndarray) else data
        with np.errstate(over="ignore"):
            sizes = np.minimum(np.abs(counts.data) / self.unit, 1e30)
        values = np.copysign(np.log1p(sizes), counts.data).astype(np.float32, copy=False)
        return sp.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)


@storable("tf-idf")
@dataclass(frozen=True, eq=False)
class TfIdf:
    """Keeps `columns` (all, if None), weighs them by rarity and gives each row length 1."""

    columns: Ints | None
    rarity: Floats

    def apply(self, data: Sparse) -> Sparse:
        data = data if self.columns is None else data[:, self.columns]
        values = data.data * self.rarity[data.indices]
        sizes = np.diff(data.indptr)
        lengths = np.ones(len(sizes), np.float32)
        lengths[sizes > 0] = np.sqrt(np.add.reduceat(np.square(values), data.indptr[:-1][sizes > 0]))
        values /= np.repeat(np.maximum(lengths, 1e-18), sizes)
        return sp.csr_array((values, data.indices, data.indptr), shape=data.shape)

    def names(self, names: list[str]) -> list[str]:
        return names if self.columns is None else [names[j] for j in self.columns]


def fit_log_counts(sample: Matrix) -> LogCounts:
    """The unit is the median count."""
    values = sample.data if sp.issparse(sample) else sample.ravel()
    sizes = np.abs(values[:: len(values) // 1_000_000 + 1])
    sizes = sizes[sizes > 0]
    return LogCounts(float(np.median(sizes)) if len(sizes) else 1.0)


def fit_tf_idf(sample: Sparse, max_columns: int | None = None) -> TfIdf:
    """Beyond `max_columns`, the rarest columns are dropped."""
    seen = np.bincount(sample.indices, minlength=sample.shape[1])
    columns = None
    if max_columns is not None and len(seen) > max_columns:
        commonest = np.argsort(-seen, kind="stable")[: np.clip(np.count_nonzero(seen), 1, max_columns)]
        columns = np.sort(commonest)
        seen = seen[columns]
    return TfIdf(columns, (1 + np.log((1 + sample.shape[0]) / (1 + seen))).astype(np.float32))
