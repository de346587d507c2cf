"""The forward passes of the deep methods, on torch tensors while they train and on numpy arrays afterwards.

So a worker needs no torch to place new samples. Views are stacked: `x` is views x samples x columns, padded with
zeros, and `present` is views x samples x 1. `encode` gives a block of codes for each view, or one for them all.
"""

import math
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from viewfuse_engine.stored import storable

Array: TypeAlias = Any
TINY = 1e-12


class Encoder(Protocol):
    def encode(self, x: Array, present: Array) -> Array: ...


def rectified(x: Array) -> Array:
    """Overwrites `x`."""
    return np.maximum(x, 0, out=x) if isinstance(x, np.ndarray) else x.relu_()


def unit_rows(x: Array) -> Array:
    return x * ((x * x).sum(-1)[..., None] + TINY) ** -0.5


def pooled(blocks: Array, weights: Array) -> Array:
    """The weighted mean over the views."""
    return (blocks * (weights / (weights.sum(-3)[..., None, :, :] + TINY))).sum(-3)


@storable("layers")
@dataclass(frozen=True, eq=False)
class Layers:
    """Linear layers with rectifiers between them. Weights with three axes are a network for each view."""

    weights: list[Array]
    biases: list[Array]

    def __call__(self, x: Array) -> Array:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = (rectified(x) if depth else x) @ weight
            x += bias
        return x

    def then(self, origin: Array, axes: Array) -> "Layers":
        """The network whose output is (this one's - origin) @ axes."""
        return Layers(
            [*self.weights[:-1], self.weights[-1] @ axes],
            [*self.biases[:-1], (self.biases[-1] - origin) @ axes],
        )


@storable("view-codes")
@dataclass(frozen=True, eq=False)
class ViewCodes:
    layers: Layers

    def encode(self, x: Array, present: Array) -> Array:
        return self.layers(x) * present


@storable("mean-code")
@dataclass(frozen=True, eq=False)
class MeanCode:
    """The mean of the views' codes, passed on through `trunk` if there is one."""

    layers: Layers
    trunk: Layers | None = None

    def encode(self, x: Array, present: Array) -> Array:
        if self.trunk is None:
            return pooled(self.layers(x), present)[None]
        return self.trunk(pooled(rectified(self.layers(x)), present))[None]


@storable("aligned-codes")
@dataclass(frozen=True, eq=False)
class AlignedCodes:
    """The direction of each view's code. They are trained to agree, so their mean stands in for an absent one."""

    layers: Layers

    def encode(self, x: Array, present: Array) -> Array:
        codes = unit_rows(self.layers(x))
        return codes * present + pooled(codes, present) * (1 - present)


@storable("conditioned-layers")
@dataclass(frozen=True, eq=False)
class Conditioned:
    """One network for all views: a view's key scales and shifts its first hidden layer."""

    first: Layers
    scale: Array
    shift: Array
    rest: Layers

    def __call__(self, x: Array, keys: Array) -> Array:
        return self.rest(rectified(self.first(x) * (1 + keys @ self.scale) + keys @ self.shift))


@storable("attention-pool")
@dataclass(frozen=True, eq=False)
class AttentionPool:
    # A fixed random vector for each view.
    keys: Array
    reader: Conditioned
    score: Array
    trunk: Layers

    def attention(self, readings: Array, present: Array) -> Array:
        """Not yet divided by its sum over the views."""
        return math.e ** (readings @ self.score).clip(-10, 10) * present

    def fuse(self, readings: Array, present: Array) -> Array:
        return self.trunk(rectified(pooled(readings, self.attention(readings, present))))

    def encode(self, x: Array, present: Array) -> Array:
        return unit_rows(self.fuse(self.reader(x, self.keys), present))[None]


def kl_step(w: Array, x: Array, present: Array, bases: Array, sparsity: float) -> Array:
    """The multiplicative step on `w` for the sum over views of KL(x, w @ bases), plus sparsity x sum(w)."""
    gains = (x / (w @ bases + TINY)) @ bases.mT
    return w * (gains * present).sum(0) / ((present * bases.sum(-1)[:, None]).sum(0) + sparsity)


@storable("unfolded-nmf")
@dataclass(frozen=True, eq=False)
class UnfoldedNmf:
    """Each layer is one step of NMF: `n_tied` with the bases `tied`, then one with each of `untied`."""

    tied: Array
    n_tied: int
    untied: list[Array]
    sparsity: float

    def coefficients(self, x: Array, present: Array) -> Array:
        w = (0 * present[0] + 1) * (0 * self.tied[0, :, 0] + 1 / self.tied.shape[1])
        for bases in [self.tied] * self.n_tied + self.untied:
            w = kl_step(w, x, present, bases, self.sparsity) + TINY
        return w

    def shares(self, x: Array, present: Array) -> Array:
        w = self.coefficients(x, present)
        return (w / w.sum(-1)[:, None])[None]


@storable("predicted-profile")
@dataclass(frozen=True, eq=False)
class PredictedProfile:
    """The direction in which a sample's predicted views depart from the mean. How far depends on those it has."""

    network: UnfoldedNmf
    origin: Array
    axes: Array

    def encode(self, x: Array, present: Array) -> Array:
        return unit_rows((self.network.shares(x, present) - self.origin) @ self.axes)


@storable("factored-codes")
@dataclass(frozen=True, eq=False)
class FactoredCodes:
    """The non-negative coefficients that best rebuild the views' non-negative codes from `bases`."""

    layers: Layers
    bases: Array
    steps: int

    def encode(self, x: Array, present: Array) -> Array:
        pull = ((rectified(self.layers(x)) @ self.bases.mT) * present).sum(0)
        gram, w = self.bases @ self.bases.mT, pull
        for _ in range(self.steps):
            w = w * pull / (((w @ gram) * present).sum(0) + TINY) + TINY
        return unit_rows(w)[None]
