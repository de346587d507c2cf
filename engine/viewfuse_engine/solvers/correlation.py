"""Canonical correlations of networks' outputs, with gradients that stay finite when correlations coincide.

Only Cholesky factors are differentiated. Iterations stand in for the SVD, which makes the host wait for a GPU.
"""

import torch
from torch import Tensor

# Added to the covariance of a view's outputs, as a share of their mean variance.
RIDGE = 1e-3
POLAR_STEPS = 12


def whitened(outputs: Tensor, present: Tensor) -> Tensor:
    """Each view's present rows, centred and made orthonormal; the others are 0."""
    mean = (outputs * present).sum(1, keepdim=True) / present.sum(1, keepdim=True).clamp(min=1)
    return orthonormal((outputs - mean) * present, RIDGE)


def total(white: Tensor) -> Tensor:
    """The sum of the canonical correlations of two whitened views."""
    cross = white[0].T @ white[1]
    # Newton-Schulz steps take each singular value to 1, which gives the gradient of their sum.
    polar = cross.detach()
    for _ in range(POLAR_STEPS):
        polar = torch.addmm(polar, polar, polar.T @ polar, beta=1.5, alpha=-0.5)
    return (polar * cross).sum()


class SharedScores:
    """The orthonormal scores that all whitened views predict best, by subspace iteration from the last batch's."""

    def __init__(self) -> None:
        self._loadings: Tensor | None = None

    def residuals(self, white: Tensor, present: Tensor, sweeps: int) -> Tensor:
        """For each view, the share of the scores on its samples that it fails to predict."""
        counts = present.sum(0)
        white = white * (counts.mean() / counts).sqrt()
        with torch.no_grad():
            scores = white.sum(0) if self._loadings is None else (white @ self._loadings).sum(0)
            for _ in range(sweeps):
                scores = orthonormal((white @ (white.mT @ scores)).sum(0), 1e-6)
        loadings = white.mT @ scores
        self._loadings = loadings.detach()
        return 1 - loadings.square().sum((1, 2)) / white.shape[-1]


def orthonormal(columns: Tensor, ridge: float) -> Tensor:
    gram = columns.mT @ columns
    identity = torch.eye(gram.shape[-1], device=gram.device)
    size = (gram * identity).sum((-2, -1), keepdim=True) / len(identity)
    factor = torch.linalg.cholesky_ex(gram + (ridge * size + 1e-12) * identity).L
    return columns @ torch.linalg.solve_triangular(factor, identity, upper=False).mT
