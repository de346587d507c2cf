"""The fitted steps that recipes are made of, and the pipeline that applies them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy.sparse as sp

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.datasets.view import View
from viewfuse_engine.stored import storable

# Dense data passes through the steps in blocks of this many cells, which stay in the processor's cache.
BLOCK_CELLS = 1 << 18


class Step(Protocol):
    def apply(self, data: Matrix) -> Matrix:
        """Never writes to `data`."""

    def names(self, names: list[str]) -> list[str]:
        """The output columns, given the input columns."""


@storable("pipeline")
@dataclass(frozen=True, eq=False)
class Pipeline:
    steps: list[Step]
    description: str
    warnings: list[str]

    def apply(self, data: Matrix) -> Matrix:
        n, width = data.shape
        block = max(256, BLOCK_CELLS // max(width, 1))
        if sp.issparse(data) or n <= block or not self.steps:
            return self._through(data)
        if sp.issparse(first := self._through(data[:block])):
            rest = [self._through(data[start : start + block]) for start in range(block, n, block)]
            return sp.vstack([first, *rest], format="csr")
        out = np.empty((n, first.shape[1]), np.float32)
        out[:block] = first
        for start in range(block, n, block):
            out[start : start + block] = self._through(data[start : start + block])
        return out

    def feature_names(self, view: View) -> list[str]:
        names = view.feature_names
        for step in self.steps:
            names = step.names(names)
        return names

    def _through(self, data: Matrix) -> Matrix:
        for step in self.steps:
            data = step.apply(data)
        return data


class SameColumns:
    def names(self, names: list[str]) -> list[str]:
        return names


@storable("scale")
@dataclass(frozen=True, eq=False)
class Scale(SameColumns):
    factor: float

    def apply(self, data: Matrix) -> Matrix:
        return data * np.float32(self.factor)


@storable("shift")
@dataclass(frozen=True, eq=False)
class Shift(SameColumns):
    origin: Floats

    def apply(self, data: Floats) -> Floats:
        return data - self.origin


@storable("blank-rows")
@dataclass(frozen=True, eq=False)
class BlankRows(SameColumns):
    """A row of zeros becomes a row of missing cells."""

    def apply(self, data: Matrix) -> Floats:
        data = solvers.rows.dense(data)
        blank = ~data.any(axis=1, keepdims=True)
        return np.where(blank, np.float32(np.nan), data) if blank.any() else data


@storable("projection")
@dataclass(frozen=True, eq=False)
class Projection:
    axes: Floats

    def apply(self, data: Matrix) -> Floats:
        return data @ self.axes

    def names(self, names: list[str]) -> list[str]:
        return [f"component {j + 1}" for j in range(self.axes.shape[1])]


@storable("sphere")
@dataclass(frozen=True, eq=False)
class Sphere(SameColumns):
    """Unit rows, centred and scaled. An empty row has no direction, and stays at the centre."""

    centre: Floats
    factor: float

    def apply(self, data: Floats) -> Floats:
        rows = solvers.rows.unit_rows(data)
        return (rows - self.centre) * (rows.any(axis=1, keepdims=True) * np.float32(self.factor))


@storable("split-signs")
@dataclass(frozen=True, eq=False)
class SplitSigns:
    def apply(self, data: Matrix) -> Matrix:
        if isinstance(data, np.ndarray):
            return np.hstack([np.maximum(data, 0), np.maximum(-data, 0)])
        return sp.hstack([data.maximum(0), (-data).maximum(0)], format="csr")

    def names(self, names: list[str]) -> list[str]:
        return [*names, *(f"minus {name}" for name in names)]


def fit_sphere(sample: Floats) -> Sphere:
    """Gives the sample's rows a total variance of 1, not counting empty ones."""
    rows = solvers.rows.unit_rows(sample)
    rows = rows[rows.any(axis=1)]
    centre = (rows.sum(axis=0, dtype=np.float64) / max(len(rows), 1)).astype(np.float32)
    return Sphere(centre, to_unit(total_variance(rows - centre)))


def total_variance(data: Matrix) -> float:
    return float(solvers.rows.variances(data).sum()) if data.shape[0] else 0.0


def to_unit(variance: float) -> float:
    """The factor that brings a variance of prepared values to 1, unless it is mere rounding."""
    return float(variance**-0.5) if variance > 1e-6 else 1.0
