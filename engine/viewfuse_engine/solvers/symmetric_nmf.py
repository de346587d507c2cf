"""Symmetric non-negative factorization, A ~ F^T F, of several graphs whose factors are tied together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.solvers.hals import TINY
from viewfuse_engine.solvers.operands import Data, gram, inner
from viewfuse_engine.solvers.sharing import Sharing


class Network:
    """|A - F^T F|^2 for a k x n factor `f`. With no graph, the factor is held by its ties alone."""

    def __init__(self, graph: Matrix | None, f: Floats) -> None:
        self.graph, self.f = None if graph is None else Data(graph), f
        if self.graph is not None:
            f *= np.float32(max(inner(self.graph.across(f), f) / self.size, 1e-20) ** 0.5)

    @property
    def size(self) -> float:
        """|F^T F|^2."""
        return float(np.square(gram(self.f)).sum())

    def loss(self) -> float:
        if self.graph is None:
            return 0.0
        return max(self.graph.norms.sum() - 2 * inner(self.graph.across(self.f), self.f) + self.size, 0.0)

    def slopes(self) -> tuple[Floats, Floats]:
        """A quarter of the gradient is the second less the first. Both are non-negative."""
        if self.graph is None:
            return np.zeros_like(self.f), np.zeros_like(self.f)
        return self.graph.across(self.f), (self.f @ self.f.T) @ self.f


@dataclass(frozen=True, eq=False)
class End:
    """Each row of `reading` takes a weighted mean of the network's nodes."""

    network: Network
    reading: Data

    def image(self) -> Floats:
        return self.reading.across(self.network.f)


@dataclass(frozen=True, eq=False)
class Tie:
    """weight |Y - Z|^2 of the two ends' images; or, `by_pairs`, weight |Y^T Y - Z^T Z|^2, for any ranks."""

    one: End
    other: End
    weight: float
    by_pairs: bool

    def value(self) -> float:
        y, z = self.one.image(), self.other.image()
        if not self.by_pairs:
            return self.weight * inner(y - z, y - z)
        squares = (
            np.square(gram(y)).sum() + np.square(gram(z)).sum() - 2 * np.square(y.astype(float) @ z.T).sum()
        )
        return self.weight * max(squares, 0.0)

    def holds(self, network: Network) -> bool:
        return network in (self.one.network, self.other.network)

    def slopes(self, network: Network) -> tuple[Floats, Floats]:
        own, other = (self.one, self.other) if network is self.one.network else (self.other, self.one)
        y, z = own.image(), other.image()
        towards, away = ((y @ z.T) @ z, (y @ y.T) @ y) if self.by_pairs else (z / 2, y / 2)
        weight = np.float32(self.weight)
        return weight * own.reading.down(towards), weight * own.reading.down(away)


def sweep(networks: Sequence[Network], ties: Sequence[Tie], sharing: Sharing | None = None) -> float:
    """A multiplicative step on each factor in turn; the fourth root keeps it monotone. Gives the objective."""
    factors = [network.f for network in networks]
    pulls = sharing.pulls(factors) if sharing else iter(())
    for v, network in enumerate(networks):
        towards, away = network.slopes()
        if sharing:
            towards += next(pulls) / 2
            away += sharing.ridges[v] / 2 * network.f
        for more_towards, more_away in (tie.slopes(network) for tie in ties if tie.holds(network)):
            towards += more_towards
            away += more_away
        network.f *= np.sqrt(np.sqrt(towards / (away + TINY * TINY)))
        np.maximum(network.f, np.float32(1e-9) * network.f.max() + TINY, out=network.f)
    value = sum(network.loss() for network in networks) + sum(tie.value() for tie in ties)
    return value + (sharing.value(factors) if sharing else 0.0)
