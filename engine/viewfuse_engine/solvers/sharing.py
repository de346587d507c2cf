"""Ties each sample's coefficients in the views that hold it, at a cost linear in the views."""

from collections.abc import Iterator, Sequence

import numpy as np

from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.solvers.operands import inner


class Sharing:
    """The sum over samples i and pairs of views p < q that hold them of a_p a_q |f_pi - f_qi|^2.

    The a are the `sizes`. A factor has a column for each of its view's `rows` of the n samples.
    """

    def __init__(self, rows: Sequence[Ints], n: int, sizes: Floats) -> None:
        self._rows = [own if len(own) < n else slice(None) for own in rows]
        self._sizes, self._totals = sizes.astype(np.float32), np.zeros(n, np.float32)
        for own, size in zip(self._rows, self._sizes, strict=True):
            self._totals[own] += size
        # By view: the sum of a_p a_q over the other views of each of its samples.
        self.ridges = [a * (self._totals[own] - a) for own, a in zip(self._rows, self._sizes, strict=True)]
        self._idle = not any(ridge.any() for ridge in self.ridges)

    def pulls(self, factors: Sequence[Floats]) -> Iterator[Floats | float]:
        """For each view in turn, the sum of a_p a_q f_q. The caller may change that view's factor meanwhile."""
        if self._idle:
            yield from [0.0] * len(factors)
            return
        total = self._summed(factors)
        for f, own, size in zip(factors, self._rows, self._sizes, strict=True):
            others = np.maximum(total[:, own] - size * f, 0)
            yield size * others
            total[:, own] = others + size * f

    def value(self, factors: Sequence[Floats]) -> float:
        if self._idle:
            return 0.0
        mean, value = self._summed(factors) / self._totals, 0.0
        for f, own, size in zip(factors, self._rows, self._sizes, strict=True):
            gap = f - mean[:, own]
            value += inner(gap * (size * self._totals[own]), gap)
        return value

    def _summed(self, factors: Sequence[Floats]) -> Floats:
        total = np.zeros((len(factors[0]), len(self._totals)), np.float32)
        for f, own, size in zip(factors, self._rows, self._sizes, strict=True):
            total[:, own] += size * f
        return total
