"""A Gibbs sampler for matrices and tensors that share their samples' factors, each switched on or off by group."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.solvers import devices

# The shape and rate of the loadings' precisions, and what is added to each.
VAGUE = 1e-3
LEAST_PRECISION = 1e-7
DRAWN_AHEAD = 10


class Chain:
    """x[i, j, l] ~ Normal(sum_r z[i, r] w[j, r] u[l, r], 1 / tau of j's group), where u is 1 for a matrix.

    The columns of `x` are those of the matrices, of the widths `matrices`; then, for each of `slices` in turn,
    those of the tensors, of the widths `tensors`. Each matrix or tensor is a group.
    """

    def __init__(
        self,
        x: Floats,
        matrices: Sequence[int],
        tensors: Sequence[int],
        slices: int,
        start: Floats,
        seed: int,
        device: str,
    ) -> None:
        self._device, self._rng = device, np.random.default_rng(seed)
        self._generator = torch.Generator(device).manual_seed(seed)
        widths, rank = np.array([*matrices, *tensors]), start.shape[1]
        group = np.repeat(np.arange(len(widths)), widths)
        self._split, self._slices = sum(matrices), slices
        self._group, self._members = self._put(group), self._put(np.eye(len(widths))[:, group])
        self._in_tensor = self._put(1.0 * (group >= len(matrices)))[:, None]
        entries = len(x) * widths * np.where(np.arange(len(widths)) < len(matrices), 1, slices)
        self._half_entries, self._tau_gammas = self._put(entries / 2), self._gammas(1 + entries / 2)
        self._alpha_gammas = self._gammas(
            VAGUE + np.array([0, 0.5])[:, None, None] * np.ones((len(group), rank))
        )
        self._x, self._z = self._put(x), self._put(start)
        self._squares = self._by_group(self._x.square().sum(0)[:, None])
        self._u = 1 + 0.1 * self._normal(slices, rank)
        self._w, self._alpha = self._x.new_zeros((len(group), rank)), self._x.new_ones((len(group), rank))
        self._identity = torch.eye(rank, device=device, dtype=torch.float64)
        self.on, self.tau = self._x.new_ones((len(widths), rank)), self._x.new_full((len(widths),), 2.0)
        # x @ projection is the mean of z, given the rest.
        self.projection = self._x.new_zeros((x.shape[1], rank))
        self._xz, self._zz = self._x.T @ self._z, self._z.T @ self._z

    @property
    def loadings(self) -> Tensor:
        """Of each column of x."""
        return self._columns(self._w, self._u[:, None])

    def sweep(self, switching: bool) -> Tensor:
        """Gives the log-likelihood. Unless `switching`, every component stays on."""
        with devices.threads_for(2 * self._x.numel() * self._z.shape[1]):
            self._draw_loadings(switching)
            self._draw_scores()
            if self._slices:
                self._draw_third_mode()
            return self._draw_precisions()

    def _draw_precisions(self) -> Tensor:
        on = self.on[self._group]
        unused, used = next(self._alpha_gammas)
        self._alpha = torch.where(on > 0, used, unused) / (VAGUE + self._w.square() / 2) + LEAST_PRECISION
        loadings = self.loadings
        gain = self._by_group(loadings * (2 * self._xz - loadings @ self._zz))
        residual = (self._squares - gain).clamp(min=0)
        self.tau = next(self._tau_gammas) / (1 + residual / 2)
        return (self._half_entries * (self.tau / math.tau).log() - self.tau * residual / 2).sum()

    def _draw_loadings(self, switching: bool) -> None:
        """A component at a time. Its switch is drawn with its loadings integrated out."""
        tau, w, split = self.tau[self._group, None], self._w, self._split
        in_tensor = self._zz * (self._u.T @ self._u)
        pulls = torch.cat([self._xz[:split], (self._tensor_part(self._xz) * self._u[:, None]).sum(0)])
        own = torch.lerp(self._zz.diagonal(), in_tensor.diagonal(), self._in_tensor)
        precision = tau * own + self._alpha
        # The prior chance of being on is set to its posterior mean.
        prior = ((1 + self.on.sum()) / (2 + self.on.numel())).logit()
        chances = torch.rand(self.on.shape, generator=self._generator, device=self._device).logit()
        bars = 2 * (chances - prior) - self._members @ (self._alpha / precision).log()
        noise, share = self._normal(*w.shape) * precision.rsqrt(), tau / precision
        for r in range(w.shape[1]):
            w[:, r] = 0
            explained = w @ self._zz[r]
            if self._slices:
                explained[split:] = w[split:] @ in_tensor[r]
            mean = share[:, r] * (pulls[:, r] - explained)
            w[:, r] = mean + noise[:, r]
            if switching:
                self.on[:, r] = self._members @ (precision[:, r] * mean * mean) > bars[:, r]
                w[:, r] *= self.on[self._group, r]

    def _draw_scores(self) -> None:
        loadings = self.loadings.double()
        weighted = loadings * self._columns(
            self.tau[self._group, None], torch.ones_like(self._u[:, None, :1])
        )
        root = self._root_of_inverse(weighted.T @ loadings)
        self.projection = (weighted @ root.T @ root).float()
        self._z = torch.addmm(self._x @ self.projection, self._normal(*self._z.shape), root.float())
        self._xz, self._zz = self._x.T @ self._z, self._z.T @ self._z

    def _draw_third_mode(self) -> None:
        w = self._w[self._split :]
        weighted = w * self.tau[self._group[self._split :], None]
        root = self._root_of_inverse((weighted.T @ w).double() * self._zz)
        pulls = (self._tensor_part(self._xz) * weighted).sum(1).double()
        self._u = ((pulls @ root.T + self._normal(*self._u.shape)) @ root).float()

    def _root_of_inverse(self, gram: Tensor) -> Tensor:
        """R, with R^T R the inverse of I + gram."""
        factor = torch.linalg.cholesky_ex(self._identity + gram + 1e-6 * gram * self._identity).L
        return torch.linalg.solve_triangular(factor, self._identity, upper=False)

    def _columns(self, rows: Tensor, by_slice: Tensor) -> Tensor:
        """From a row for each j, one for each column of x."""
        return torch.cat([rows[: self._split], (rows[self._split :] * by_slice).flatten(0, 1)])

    def _tensor_part(self, columns: Tensor) -> Tensor:
        return columns[self._split :].view(self._slices, len(self._group) - self._split, columns.shape[1])

    def _by_group(self, columns: Tensor) -> Tensor:
        return self._members @ torch.cat([columns[: self._split], self._tensor_part(columns).sum(0)]).sum(1)

    def _gammas(self, shapes: Floats) -> Iterator[Tensor]:
        """Torch has no public gamma sampler that takes a generator, so they are drawn ahead on the host."""
        while True:
            yield from self._put(self._rng.standard_gamma(shapes, (DRAWN_AHEAD, *shapes.shape)))

    def _normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._generator, device=self._device)

    def _put(self, array: Floats | Ints) -> Tensor:
        return devices.put(array, self._device)
