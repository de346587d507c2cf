"""Recognises a sample that equals a fitted one in every view, so that it can be given the same label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from viewfuse_engine.arrays import Ints, Matrix
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable

ROWS_AT_ONCE = 4096


@storable("twins")
@dataclass(frozen=True, eq=False)
class Twins:
    # The fitted samples' distinct keys in ascending order, and the label of each.
    keys: NDArray[np.uint64]
    labels: Ints

    @classmethod
    def of(cls, views: Sequence[Prepared], labels: Ints) -> "Twins":
        keys, first = np.unique(_keys(views, len(labels)), return_index=True)
        return cls(keys, labels[first])

    def relabel(self, views: Sequence[Prepared], labels: Ints) -> Ints:
        keys = _keys(views, len(labels))
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.labels[at], labels).astype(np.int32)


def _keys(views: Sequence[Prepared], n: int) -> NDArray[np.uint64]:
    """A hash of each sample's values as they were uploaded. It is part of the stored format."""
    keys = np.zeros(n, np.uint64)
    for number, view in enumerate(views):
        data = view.view.data
        factors = _scrambled(np.arange(data.shape[1] + 1, dtype=np.uint64) + np.uint64(number << 40))
        for start in range(0, len(view.rows), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            keys[view.rows[part]] += _bits(data[part]) @ factors[1:] + factors[0]
    return keys


def _bits(data: Matrix) -> Matrix:
    if isinstance(data, np.ndarray):
        return data.astype(np.float32).view(np.uint32)
    return type(data)((_bits(data.data), data.indices, data.indptr), shape=data.shape)


def _scrambled(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Odd numbers with no pattern, by the mixing steps of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return (values ^ (values >> np.uint64(31))) | np.uint64(1)
