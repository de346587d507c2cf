"""A new sample joins the component with the highest mean posterior over the views it has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.placement.rule import Placement
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.stored import storable


def posterior(log_joint: Floats) -> tuple[Floats, Floats]:
    """Each row's distribution over the components, and the logarithm of its total."""
    peak = log_joint.max(axis=1, keepdims=True)
    # The bound keeps out denormal numbers, which are very slow to multiply.
    joint = np.exp(np.maximum(log_joint - peak, -50), dtype=np.float32)
    total = joint.sum(axis=1, keepdims=True)
    return joint / total, (peak + np.log(total))[:, 0]


@storable("components")
@dataclass(frozen=True, eq=False)
class Components:
    """One view's log densities, a column a component: x @ linear + x^2 @ quadratic + constant."""

    linear: Floats
    quadratic: Floats | None
    constant: Floats

    def log_density(self, x: Matrix, squared: Matrix | None = None) -> Floats:
        if self.quadratic is None:
            return x @ self.linear + self.constant
        return x @ self.linear + (x * x if squared is None else squared) @ self.quadratic + self.constant


@storable("mixture")
@dataclass(frozen=True, eq=False)
class Mixture:
    """Confidence is that mean posterior."""

    components: list[Components]
    log_prior: Floats

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        shares, evidence = np.zeros((2, n, len(self.log_prior)))
        for view, components in zip(views, self.components, strict=True):
            if len(view.rows):
                log_density = components.log_density(view.data)
                shares[view.rows] += posterior(log_density + self.log_prior)[0]
                evidence[view.rows] += log_density
        shares /= shares.sum(axis=1, keepdims=True)
        # Views that are each sure of another component tie to within rounding; their joint evidence decides.
        leading = shares >= shares.max(axis=1, keepdims=True) - 1e-3
        labels = np.where(leading, evidence, -np.inf).argmax(axis=1).astype(np.int32)
        return Placement(labels, shares[np.arange(n), labels].astype(np.float32))
