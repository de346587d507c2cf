"""The rules by which methods turn each view's cost into its weight."""

import numpy as np

from viewfuse_engine.arrays import Floats


def power(costs: Floats, gamma: float) -> tuple[Floats, float]:
    """Minimise sum(mu^gamma costs) over the simplex. Gives the coefficients mu^gamma and that minimum.

    Both are multiplied by V^(gamma - 1), which changes no minimiser: equal weights then give the mean cost.
    """
    logs = -np.log(_positive(costs)) / (gamma - 1)
    mu = softmax(logs)
    coefficients = (len(mu) * mu) ** gamma / len(mu)
    return coefficients, float(coefficients @ costs)


def root(costs: Floats) -> tuple[Floats, float]:
    """The coefficients 1 / (2 sqrt(costs)) that majorise sum(sqrt(costs)), and that sum."""
    roots = np.sqrt(_positive(costs))
    return 1 / (2 * roots), float(roots.sum())


def softmax(logs: Floats) -> Floats:
    """Along the last axis."""
    values = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return values / values.sum(axis=-1, keepdims=True)


def _positive(costs: Floats) -> Floats:
    # Below this a cost is float32 rounding, which must not decide the weights.
    return np.maximum(np.asarray(costs, np.float64), 1e-6 * np.max(costs) + 1e-12)
