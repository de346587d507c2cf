"""Tensors on a device, known only by their products with factors, so that none is ever built densely."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from viewfuse_engine.arrays import Matrix
from viewfuse_engine.solvers import devices


class Contracts(Protocol):
    # The values that it stores.
    size: int

    def contract(self, mode: int, factors: Sequence[Tensor]) -> Tensor:
        """Slices x the size of `mode` x components: each slice times the other modes' factors, column by column."""


class Slices:
    """A matrix for each view, dense or sparse, all of one shape."""

    def __init__(self, matrices: Sequence[Matrix], symmetric: bool, device: str) -> None:
        self.size = sum(matrix.size for matrix in matrices)
        self._matrices = [devices.put(matrix, device) for matrix in matrices]
        self._transposes = self._matrices
        if not symmetric:
            self._transposes = [
                own.T if isinstance(matrix, np.ndarray) else devices.put(matrix.T.tocsr(), device)
                for own, matrix in zip(self._matrices, matrices, strict=True)
            ]

    def times(self, block: Tensor) -> Tensor:
        return _products(self._matrices, block)

    def contract(self, mode: int, factors: Sequence[Tensor]) -> Tensor:
        if mode == 0:
            return self.times(factors[1])
        return _products(self._transposes, factors[0])


class Moments:
    """One slice with a mode for each view: the mean over samples of the outer product of their rows."""

    def __init__(self, views: Sequence[Matrix], device: str) -> None:
        self.size = sum(view.size for view in views)
        self._views = [devices.put(view, device) for view in views]
        # By view: the factor that it last met, and its scores on that.
        self._scores: dict[int, tuple[Tensor, Tensor]] = {}

    def contract(self, mode: int, factors: Sequence[Tensor]) -> Tensor:
        product = factors[0].new_full((), 1 / len(self._views[0]))
        for v, (view, factor) in enumerate(zip(self._views, factors, strict=True)):
            if v != mode:
                if v not in self._scores or self._scores[v][0] is not factor:
                    self._scores[v] = factor, _products([view], factor)[0]
                product = product * self._scores[v][1]
        return _products([self._views[mode].T], product)


def _products(matrices: Sequence[Tensor], block: Tensor) -> Tensor:
    if any(matrix.is_sparse_csr for matrix in matrices):
        return torch.stack([matrix @ block for matrix in matrices])
    # On the CPU, a dense product with a narrow block is twice as quick this way round.
    rows = block.T.contiguous()
    return torch.stack([rows @ matrix.T for matrix in matrices]).mT
