"""One view's term in a factorization, loss(X - W^T H), and the steps that lower it.

Every loss but Kullback-Leibler's is lowered through a least-squares problem that lies above it and touches it at
the current factors. Each is scaled to be about n at W = 0, so that the weight of a penalty is a pure number.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from viewfuse_engine.arrays import Floats
from viewfuse_engine.solvers import hals
from viewfuse_engine.solvers.operands import Data, Operand, PlusLowRank, gram, inner

# A penalty on W vanishes if W may shrink while H grows, so one of them has its rows' sizes fixed.
Gauge = Literal["none", "h-simplex", "h-sphere", "h-signed-sphere", "w-sphere"]


@dataclass(eq=False)
class Term:
    """The squared error."""

    data: Data
    w: Floats
    h: Floats
    gauge: Gauge = "none"
    # How much each sample's loss counts.
    importance: Floats | None = None
    solver: hals.Solver = "hals"
    scale: float = 1.0
    # The size of error at which a robust loss stops being a square.
    width: float = 0.0
    # A typical row's sum and squared length, which size the gauges.
    _row_sum: float = field(default=1.0, init=False)
    _row_square: float = field(default=1.0, init=False)
    _frozen: tuple[Floats, Floats] | None = field(default=None, init=False)

    def start(self) -> None:
        """Put the first factors into the gauge, and fit the loss's constants to the data."""
        self._row_sum, self._row_square = self.data.mean_sum, self.data.mean_square
        if self.gauge == "h-simplex":
            sizes = self.h.sum(axis=1) / self._row_sum
        elif self.gauge == "w-sphere":
            sizes = self._w_radius / np.linalg.norm(self.w, axis=1)
        else:
            sizes = np.linalg.norm(self.h, axis=1) / self._row_square**0.5
        sizes = np.maximum(sizes, 1e-6, dtype=np.float32)[:, None]
        self.h /= sizes
        self.w *= sizes
        self.calibrate()

    def calibrate(self) -> None:
        self.scale = 1 / self._row_square

    def _size_by(self, trusted: Data) -> None:
        """Outliers that the loss ignores must not set its scale, or that of the gauge."""
        self._row_sum, self._row_square = trusted.mean_sum, trusted.mean_square
        Term.calibrate(self)

    def step(self, ridge: Floats | float = 0.0, pull: Floats | None = None) -> float:
        """Lower loss + sum_i ridge_i |w_i|^2 - 2 <pull, W> in W and then in H. Gives the loss."""
        target, weights = self._least_squares()
        self._lower_w(gram(self.h), target.across(self.h), weights, ridge, pull)
        relative = None if isinstance(weights, float) else (weights / weights.max()).astype(np.float32)
        grams, cross = gram(self.w, relative), target.down(self.w if relative is None else self.w * relative)
        self._lower_h(grams, cross)
        if type(self) is not Term:
            return self.loss()
        total = self.data.norms.sum() if relative is None else self.data.norms @ relative
        error = total - 2 * inner(cross, self.h) + np.vdot(grams, gram(self.h))
        return float(np.max(weights) * max(error, 0))

    def fold_in(self, ridge: Floats | float = 0.0, pull: Floats | None = None) -> None:
        """The W half of a step, for a basis that no longer changes."""
        target, weights = self._least_squares()
        if self._frozen is None or target is not self.data:
            self._frozen = gram(self.h), target.across(self.h)
        self._lower_w(*self._frozen, weights, ridge, pull)

    def loss(self) -> float:
        losses = self.sample_losses()
        return self.scale * float(losses.sum() if self.importance is None else losses @ self.importance)

    def sample_losses(self) -> Floats:
        return self.squared_errors()

    def reliabilities(self) -> Floats:
        """From 0 to 1, how much of each sample the loss still heeds."""
        return np.ones(self.w.shape[1])

    def squared_errors(self) -> Floats:
        """Of each sample."""
        w = self.w.astype(np.float64)
        return np.maximum(self.data.norms + (w * (gram(self.h) @ w - 2 * self.data.across(self.h))).sum(0), 0)

    def _least_squares(self) -> tuple[Operand, Floats | float]:
        """A matrix to fit in place of the data, and each sample's weight."""
        return self.data, self._weighted(1.0)

    def _weighted(self, weights: Floats | float) -> Floats | float:
        return self.scale * weights if self.importance is None else self.scale * weights * self.importance

    @property
    def _w_radius(self) -> float:
        return float((self.w.shape[1] / len(self.w)) ** 0.5)

    def _lower_w(
        self,
        grams: Floats,
        cross: Floats,
        weights: Floats | float,
        ridge: Floats | float,
        pull: Floats | None,
    ) -> None:
        if pull is not None:
            cross = cross + pull * np.asarray(1 / weights, np.float32)
        if self.gauge == "w-sphere":
            hals.lower_on("sphere", self._w_radius, self.w, grams, cross, ridge / weights, weights)
        else:
            hals.lower(self.w, grams, cross, ridge / weights, self.solver)

    def _lower_h(self, grams: Floats, cross: Floats) -> None:
        match self.gauge:
            case "h-simplex":
                hals.lower_on("simplex", self._row_sum, self.h, grams, cross)
            case "h-sphere":
                hals.lower_on("sphere", self._row_square**0.5, self.h, grams, cross)
            case "h-signed-sphere":
                hals.lower_on("signed-sphere", self._row_square**0.5, self.h, grams, cross)
            case _:
                hals.lower(self.h, grams, cross, solver=self.solver)


class SampleNorms(Term):
    """The l2,1 loss: the length of each sample's error, rounded off near 0."""

    def calibrate(self) -> None:
        self.scale = 1 / max(float(np.sqrt(self.data.norms).mean()), 1e-15)
        self.width = max(0.05 * float(np.median(self.squared_errors())) ** 0.5, 0.005 / self.scale)

    def sample_losses(self) -> Floats:
        return np.sqrt(self.squared_errors() + self.width**2)

    def _least_squares(self) -> tuple[Operand, Floats | float]:
        return self.data, self._weighted(0.5 / self.sample_losses())


class SampleCorrentropy(Term):
    """2 width^2 (1 - exp(-e^2 / (2 width^2))) of the length e of each sample's error."""

    def calibrate(self) -> None:
        self.width = _kernel_width(np.sqrt(self.squared_errors()), self._row_square)
        self._size_by(Data(self.data.x[np.flatnonzero(self.reliabilities() > 0.1)]))

    def reliabilities(self) -> Floats:
        return np.exp(np.maximum(self.squared_errors() / (-2 * self.width**2), -20))

    def sample_losses(self) -> Floats:
        return -2 * self.width**2 * np.expm1(self.squared_errors() / (-2 * self.width**2))

    def _least_squares(self) -> tuple[Operand, Floats | float]:
        return self.data, self._weighted(self.reliabilities())


class _ByCell(Term):
    """A loss on each cell of dense data. The model is fitted to itself plus the part of each error that counts."""

    def errors(self) -> Floats:
        return self.data.cells - self.data.modelled(self.w, self.h)

    def trust(self, errors: Floats) -> Floats:
        """From 0 to 1: the loss's slope over that of a square with the loss's greatest curvature."""
        raise NotImplementedError

    @property
    def _curvature(self) -> float:
        return 1.0

    def _least_squares(self) -> tuple[Operand, Floats | float]:
        errors = self.errors()
        target = self.trust(errors) - np.float32(1)
        target *= errors
        target += self.data.cells
        return Data(target), self._weighted(self._curvature)


class Absolute(_ByCell):
    """The l1 loss, rounded off near 0."""

    def calibrate(self) -> None:
        self.scale = 1 / self.data.mean_sum
        typical = self.data.mean_sum / self.h.shape[1]
        self.width = max(0.25 * float(np.median(np.abs(self.errors()))), 0.01 * typical)

    def sample_losses(self) -> Floats:
        return self._sizes(self.errors()).sum(axis=1, dtype=np.float64)

    def trust(self, errors: Floats) -> Floats:
        return np.float32(self.width) / self._sizes(errors)

    @property
    def _curvature(self) -> float:
        return 0.5 / self.width

    def _sizes(self, errors: Floats) -> Floats:
        sizes = np.square(errors)
        sizes += np.float32(self.width**2)
        return np.sqrt(sizes, out=sizes)


class Correntropy(_ByCell):
    """2 width^2 (1 - exp(-e^2 / (2 width^2))) of each cell's error e."""

    def calibrate(self) -> None:
        step = len(self.data.cells) // 500 + 1
        cells = self.data.cells[::step]
        errors = cells - self.w[:, ::step].T @ self.h
        self.width = _kernel_width(np.abs(errors), self._row_square / self.h.shape[1])
        self._size_by(Data(cells - (1 - self.trust(errors)) * errors))

    def reliabilities(self) -> Floats:
        return self.trust(self.errors()).mean(axis=1)

    def sample_losses(self) -> Floats:
        return 2 * self.width**2 * (1 - self.trust(self.errors())).sum(axis=1, dtype=np.float64)

    def trust(self, errors: Floats) -> Floats:
        exponents = np.square(errors)
        exponents *= np.float32(-0.5 / self.width**2)
        return np.exp(np.maximum(exponents, -20, out=exponents), out=exponents)


def _kernel_width(sizes: Floats, mean_square: float) -> float:
    """Skewed data has ordinary errors far above the median one, and they must not be taken for outliers."""
    median, ninth_decile = np.quantile(sizes, [0.5, 0.9])
    return max(3 * float(median), 2 * float(ninth_decile), 0.01 * mean_square**0.5)


@dataclass(eq=False)
class Masked(_ByCell):
    """The squared error of dense data, with a weight from 0 to 1 on each cell."""

    cell_weights: Floats = field(kw_only=True)

    def sample_losses(self) -> Floats:
        return (self.cell_weights * np.square(self.errors())).sum(axis=1, dtype=np.float64)

    def trust(self, errors: Floats) -> Floats:
        return self.cell_weights


@dataclass(eq=False)
class DoubtedZeros(Term):
    """The squared error of sparse data, in which a zero counts `zero_weight` times."""

    zero_weight: float = field(kw_only=True)

    def sample_losses(self) -> Floats:
        stored = self.data.holding(self.data.cells - self.data.modelled(self.w, self.h)).norms
        return self.zero_weight * self.squared_errors() + (1 - self.zero_weight) * stored

    def _least_squares(self) -> tuple[Operand, Floats | float]:
        kept = self.w * np.float32(1 - self.zero_weight)
        rest = self.data.holding(self.data.cells - self.data.modelled(kept, self.h))
        return PlusLowRank(rest, kept, self.h.copy()), self._weighted(1.0)


class Divergence(Term):
    """The generalised Kullback-Leibler divergence, by Lee and Seung's steps. H is free or on the simplex."""

    def calibrate(self) -> None:
        self.scale = 1 / self.data.mean_sum

    def step(self, ridge: Floats | float = 0.0, pull: Floats | None = None) -> float:
        self.fold_in(ridge, pull)
        w = self.w if self.importance is None else self.w * self.importance
        self.h *= self._ratios().down(w)
        np.maximum(self.h, self._floor, out=self.h)
        sizes = self.h.sum(axis=1) / self.data.mean_sum if self.gauge == "h-simplex" else w.sum(axis=1)
        self.h /= sizes[:, None]
        return self.loss()

    def fold_in(self, ridge: Floats | float = 0.0, pull: Floats | None = None) -> None:
        """Each coefficient is the positive root of 2 ridge w^2 + slope w - evidence."""
        weights = self._weighted(1.0)
        evidence = self.w * self._ratios().across(self.h).astype(np.float64) * weights
        slope = self.h.sum(axis=1, dtype=np.float64)[:, None] * weights - (0 if pull is None else 2 * pull)
        root = np.sqrt(slope**2 + 8 * ridge * np.maximum(evidence, 0))
        roots = np.where(
            slope > 0, 2 * evidence / (root + np.abs(slope) + 1e-300), (root - slope) / (4 * ridge + 1e-30)
        )
        self.w[...] = np.maximum(roots, hals.TINY)

    def sample_losses(self) -> Floats:
        logs = np.log(np.maximum(self._ratios().cells, np.float32(1e-30)))
        logs -= 1
        logs *= self.data.cells
        return self.data.holding(logs).x.sum(axis=1, dtype=np.float64) + self.h.sum(1, np.float64) @ self.w

    @cached_property
    def _floor(self) -> np.float32:
        return np.float32(1e-12 * max(self.data.mean_sum, 1e-3))

    def _ratios(self) -> Data:
        modelled = self.data.modelled(self.w, self.h)
        modelled += self._floor
        return self.data.holding(np.divide(self.data.cells, modelled, out=modelled))


LOSSES: dict[str, type[Term]] = {
    "frobenius": Term,
    "kl": Divergence,
    "l1": Absolute,
    "l21": SampleNorms,
    "cell-correntropy": Correntropy,
    "sample-correntropy": SampleCorrentropy,
}
