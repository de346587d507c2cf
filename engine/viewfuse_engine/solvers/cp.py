"""The one CP sweep. Factors have unit columns, and all the scale lives in the slices x components loadings."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from viewfuse_engine.arrays import Floats
from viewfuse_engine.solvers import devices
from viewfuse_engine.solvers.tensors import Contracts

# Keeps the loadings from drifting along directions in which components coincide.
DAMPING = 1e-6


class Decomposition:
    """Minimises half the squared error, plus `penalty` x the total variation of the loadings along the slices.

    Every step is an exact minimiser. The loadings are few, and are solved on the host in double precision.
    """

    def __init__(self, tensor: Contracts, start: Sequence[Floats], device: str) -> None:
        self._tensor, self._device, self._work = tensor, device, 2 * tensor.size * start[0].shape[1]
        self._factors = [devices.put(_unit_columns(factor), device) for factor in start]
        with devices.threads_for(self._work):
            self._grams = [_gram(factor) for factor in self._factors]
            product = tensor.contract(0, self._factors)
            self.loadings = np.zeros((len(product), product.shape[-1]))
            self._load(product, 0, 0.0)

    @property
    def factors(self) -> list[Floats]:
        return devices.fetch(self._factors)

    @property
    def congruence(self) -> Floats:
        """For each pair of components, the product of their cosines in every mode."""
        loadings = _unit_columns(self.loadings)
        return devices.fetch(torch.stack(self._grams).prod(0)) * (loadings.T @ loadings)

    def sweep(self, penalty: float = 0.0) -> float:
        """Gives the tensor's squared norm less twice the objective: what is explained, less the penalty."""
        loadings = devices.put(self.loadings, self._device)
        with devices.threads_for(self._work):
            for mode, factor in enumerate(self._factors):
                product = self._tensor.contract(mode, self._factors)
                others = [gram for other, gram in enumerate(self._grams) if other != mode]
                gram = torch.stack([_gram(loadings), *others]).prod(0).float()
                self._factors[mode] = _best_columns(factor, (product * loadings[:, None]).sum(0), gram)
                self._grams[mode] = _gram(self._factors[mode])
            return self._load(product, mode, penalty)

    def _load(self, product: Tensor, mode: int, penalty: float) -> float:
        lengths = self._grams[mode].diagonal()
        overlaps = devices.fetch((product * self._factors[mode]).sum(1, dtype=lengths.dtype))
        gram, w = devices.fetch(torch.stack(self._grams).prod(0)), self.loadings
        if penalty:
            for r in range(len(gram)):
                w[:, r] = flattened(
                    w[:, r] + (overlaps[:, r] - w @ gram[r]) / gram[r, r], penalty / gram[r, r]
                )
        else:
            w += np.linalg.solve(gram + DAMPING * np.eye(len(gram)), (overlaps - w @ gram).T).T
        return float(np.vdot(w, 2 * overlaps - w @ gram) - 2 * penalty * np.abs(np.diff(w, axis=0)).sum())


def flattened(values: Floats, penalty: float) -> Floats:
    """The minimiser of |w - values|^2 / 2 + penalty x sum |w[i + 1] - w[i]|.

    Its running sum is the taut string through a tube of that radius about the running sum of `values`.
    """
    sums, n = np.cumsum(values).tolist(), len(values)
    out, start, height = np.empty(n), 0, 0.0
    while start < n:
        least, most, floor_at, roof_at = -np.inf, np.inf, start, start
        for i in range(start, n):
            radius = penalty if i < n - 1 else 0.0
            low, high = ((sums[i] + side - height) / (i + 1 - start) for side in (-radius, radius))
            if low > most or high < least:
                break
            if low >= least:
                least, floor_at = low, i
            if high <= most:
                most, roof_at = high, i
        # The string bends where it last touched the side that now blocks it.
        slope, end = (most, roof_at + 1) if low > most else (least, floor_at + 1)
        out[start:end] = slope
        start, height = end, height + slope * (end - start)
    return out


def _best_columns(factor: Tensor, target: Tensor, gram: Tensor) -> Tensor:
    """Each in turn. A trace of the old column keeps it where nothing pulls it."""
    rows, couplings = factor.T.clone(memory_format=torch.contiguous_format), gram.clone().fill_diagonal_(0)
    scale = gram.diagonal().max() + 1e-30
    pulls = (target.T / scale).add(rows, alpha=1e-9)
    for row, pull, coupling in zip(rows, pulls, couplings / scale, strict=True):
        column = torch.addmv(pull, rows.T, coupling, alpha=-1)
        torch.div(column, torch.linalg.vector_norm(column), out=row)
    return rows.T.contiguous()


def _gram(factor: Tensor) -> Tensor:
    wide = factor.double()
    return wide.T @ wide


def _unit_columns(matrix: Floats) -> Floats:
    matrix = matrix + 1e-15 * ~matrix.any(axis=0)
    return matrix / np.linalg.norm(matrix, axis=0)
