"""The two ways in which factorized views are tied: each pulled towards a consensus, or all sharing one W."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.solvers import hals, threads
from viewfuse_engine.solvers.operands import Data, inner
from viewfuse_engine.solvers.terms import Term


class Penalty(Protocol):
    def value(self, w: Floats) -> float: ...

    def bound(self, w: Floats) -> tuple[Floats | float, Floats | float]:
        """The ridge and the pull of a quadratic that lies above the penalty and touches it at `w`."""


class Roughness:
    """weight x tr(W (I - S) W^T), for a normalised graph S."""

    def __init__(self, affinity: Matrix, weight: float) -> None:
        self.affinity, self.weight = Data(affinity), weight

    def value(self, w: Floats) -> float:
        return self.weight * inner(w, w - self.affinity.across(w))

    def bound(self, w: Floats) -> tuple[float, Floats]:
        return 2 * self.weight, np.float32(self.weight) * (w + self.affinity.across(w))


@dataclass(frozen=True)
class SampleLengths:
    """weight x the sum of the lengths of the samples' coefficients."""

    weight: float

    def value(self, w: Floats) -> float:
        return self.weight * float(self._lengths(w).sum(dtype=np.float64))

    def bound(self, w: Floats) -> tuple[Floats, float]:
        return self.weight / (2 * self._lengths(w)), 0.0

    def _lengths(self, w: Floats) -> Floats:
        return np.sqrt(np.einsum("ij,ij->j", w, w) + np.float32(1e-8))


class Consensus:
    """sum_v weight_v (loss_v + penalty_v + coupling sum_i importance_iv |w_iv - centre_i|^2).

    `rows` are the samples of each term, or None where it has all n.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        rows: Sequence[Ints | None],
        n: int,
        weights: Floats,
        coupling: float,
        penalties: Sequence[Penalty] = (),
    ) -> None:
        self.terms, self.weights, self.coupling, self.penalties = terms, weights, coupling, penalties
        self._rows = [slice(None) if own is None else own for own in rows]
        self._importance = [1.0 if term.importance is None else term.importance for term in terms]
        self._totals = np.zeros(n, np.float32)
        for own, importance, weight in zip(self._rows, self._importance, weights, strict=True):
            self._totals[own] += weight * importance
        self.centre = np.zeros((len(terms[0].w), n), np.float32)
        self.centre[...] = self.mean()

    @property
    def state(self) -> list[Floats]:
        """The arrays that a sweep starts from."""
        return [self.centre, *(term.w for term in self.terms), *(term.h for term in self.terms)]

    def sweep(self) -> float:
        value = self.step_views()
        self.centre[...] = self.mean()
        return value + self.disagreement()

    def step_views(self) -> float:
        """Gives the losses and the penalties."""

        def step(v: int) -> float:
            loss = self.terms[v].step(*self._bound(v))
            return loss + (self.penalties[v].value(self.terms[v].w) if self.penalties else 0.0)

        work = float(sum(term.data.x.size for term in self.terms)) * len(self.centre)
        return float(self.weights @ threads.each(step, range(len(self.terms)), work, threads.no_tick))

    def fold_in(self, rounds: int) -> Floats:
        """The centre for bases that no longer change. A fixed count keeps a sample's result its own."""
        for _ in range(rounds):
            for v, term in enumerate(self.terms):
                term.fold_in(*self._bound(v))
            self.centre[...] = self.mean()
        return self.centre

    def mean(self) -> Floats:
        total = np.zeros_like(self.centre)
        for v, term in enumerate(self.terms):
            total[:, self._rows[v]] += term.w * (np.float32(self.weights[v]) * self._importance[v])
        return np.divide(total, self._totals, out=total)

    def gaps(self) -> Floats:
        """Each view's squared distance from the centre."""
        gaps = [term.w - self.centre[:, own] for term, own in zip(self.terms, self._rows, strict=True)]
        return np.array([inner(gap * share, gap) for gap, share in zip(gaps, self._importance, strict=True)])

    def disagreement(self) -> float:
        return self.coupling * float(self.weights @ self.gaps()) if self.coupling else 0.0

    def _bound(self, v: int) -> tuple[Floats | float, Floats | None]:
        if not (self.coupling or self.penalties):
            return 0.0, None
        ridge = float(self.coupling) * self._importance[v]
        pull = self.centre[:, self._rows[v]] * ridge
        if not self.penalties:
            return ridge, pull
        more_ridge, more_pull = self.penalties[v].bound(self.terms[v].w)
        return ridge + more_ridge, pull + more_pull


class Shared:
    """The step for one W that serves every view, where each view has only its `rows` of the n samples."""

    def __init__(self, rows: Sequence[Ints], n: int) -> None:
        self.rows, self.n = rows, n
        self.present = np.zeros((n, len(rows)), bool)
        for v, own in enumerate(rows):
            self.present[own, v] = True
        # Samples with the same views have the same Gram matrix.
        self._groups: list[Ints] = []
        if not self.present.all():
            order = np.lexsort(self.present.T)
            changes = (self.present[order[1:]] != self.present[order[:-1]]).any(axis=1)
            self._groups = np.split(order, np.flatnonzero(changes) + 1)

    def lower(
        self,
        w: Floats,
        grams: Sequence[Floats],
        crosses: Sequence[Floats],
        lasso: float = 0.0,
        repeats: int = hals.REPEATS,
    ) -> None:
        """`grams` are each view's H H^T, and `crosses` its H X^T. `lasso` applies once for each view present."""
        cross = np.zeros_like(w)
        for own, part in zip(self.rows, crosses, strict=True):
            cross[:, own if len(own) < self.n else slice(None)] += part - np.float32(lasso / 2)
        if not self._groups:
            hals.lower(w, np.sum(grams, axis=0), cross, repeats=repeats)
        for group in self._groups:
            part = w.take(group, axis=1)
            summed = np.tensordot(self.present[group[0]], np.array(grams), 1)
            hals.lower(part, summed, cross.take(group, axis=1), repeats=repeats)
            w[:, group] = part
