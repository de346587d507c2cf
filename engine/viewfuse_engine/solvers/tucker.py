"""Tucker models of a tensor of graphs, with one orthonormal factor for both of its sample modes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import devices, eigen
from viewfuse_engine.solvers.tensors import Slices

START_TOLERANCE = 1e-3


class Decomposition:
    """The slices are (I + A) / 2 for normalised graphs A: with no negative eigenvalue, no step can lose."""

    def __init__(self, affinities: Sequence[Matrix], rank: int, device: str, monitor: Monitor) -> None:
        self._slices, self._device = Slices(affinities, True, device), device
        self._work, start = 2 * self._slices.size * rank, _truncated_hosvd(affinities, rank, monitor)
        with devices.threads_for(self._work):
            self._move_to(devices.put(start, device))

    @property
    def vectors(self) -> Floats:
        return devices.fetch(self._vectors)

    def equal_step(self) -> float:
        """Orthogonal iteration on the sum of the cores' squared norms, which it gives."""
        with devices.threads_for(self._work):
            gradient = (self._images @ (self._vectors.T @ self._images)).sum(0)
            self._move_to(torch.linalg.qr(gradient).Q.contiguous())
        return float(np.square(self._cores).sum())

    def weights(self) -> tuple[Floats, float]:
        """The unit vector under which the cores' sum has the greatest squared norm, and that norm."""
        spread, axes = eigen.right_singular(self._cores.reshape(len(self._cores), -1).T, 1)
        return np.abs(axes[:, 0]), float(spread[0] ** 2)

    def weighted_step(self, weights: Floats) -> None:
        """To the best subspace, for the weighted sum of the slices, among the vectors and their images."""
        with devices.threads_for(self._work):
            mix = devices.put(weights, self._device)[:, None, None]
            basis = torch.linalg.qr(torch.cat([self._vectors, (mix * self._images).sum(0)], 1)).Q
            images = self._images_of(basis)
            small = (basis.T @ (mix * images).sum(0)).double()
            rotation = torch.linalg.eigh(small).eigenvectors.flip(1)[:, : self._vectors.shape[1]].float()
            self._move_to(basis @ rotation, images @ rotation)

    def _images_of(self, vectors: Tensor) -> Tensor:
        return self._slices.times(vectors).add_(vectors).mul_(0.5)

    def _move_to(self, vectors: Tensor, images: Tensor | None = None) -> None:
        self._vectors, self._images = vectors, self._images_of(vectors) if images is None else images
        self._cores = devices.fetch((vectors.T @ self._images).double())


def _truncated_hosvd(affinities: Sequence[Matrix], rank: int, monitor: Monitor) -> Floats:
    graphs = [eigen.operator(affinity) for affinity in affinities]

    def squares(block: Floats) -> Floats:
        total = np.zeros_like(block)
        for graph in graphs:
            once = graph.apply(block) + block
            total += graph.apply(once) + once
        return total

    return eigen.top(eigen.Operator(graphs[0].n, squares), rank, tol=START_TOLERANCE, monitor=monitor).vectors
