"""Data with known clusters: made here at any size, or read from a folder of public sets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from sklearn.metrics import normalized_mutual_info_score


@dataclass
class Labelled:
    """`present` is n x views, False where a sample lacks a view. `kinds` are `features` or `graph`."""

    name: str
    views: list[Any]
    kinds: list[str]
    labels: np.ndarray
    present: np.ndarray | None = None

    @property
    def n(self) -> int:
        return len(self.labels)

    @property
    def k(self) -> int:
        return len(np.unique(self.labels))

    @property
    def presence(self) -> np.ndarray:
        return np.ones((self.n, len(self.views)), bool) if self.present is None else self.present

    def nmi(self, labels: np.ndarray) -> float:
        return normalized_mutual_info_score(self.labels, labels)

    def only(self, positions: Iterable[int]) -> Self:
        chosen = list(positions)
        views, kinds = ([items[v] for v in chosen] for items in (self.views, self.kinds))
        return replace(self, views=views, kinds=kinds, present=self.presence[:, chosen])

    def rows(self, rows: slice) -> Self:
        return replace(
            self, views=[v[rows] for v in self.views], labels=self.labels[rows], present=self.presence[rows]
        )


def load(path: Path) -> Labelled:
    """Read one data set, in the format that docs/benchmarks.md gives."""
    archive = np.load(path)

    def view(key: str) -> Any:
        if key in archive:
            return archive[key].astype(np.float32)
        parts = tuple(archive[f"{key}_{part}"] for part in ("data", "indices", "indptr"))
        return sp.csr_array(parts, shape=tuple(archive[f"{key}_shape"]), dtype=np.float32)

    kinds = archive["kinds"].tolist()
    views = [view(f"view{number}") for number in range(len(kinds))]
    return Labelled(path.stem, views, kinds, archive["labels"], archive.get("present"))


def curved_mixture(n: int, k: int = 20, rare_share: float | None = None, seed: int = 0) -> Labelled:
    """Clusters of unequal size in 12 latent dimensions. Each of three views sees 8 of them, bent and noisy."""
    rng = np.random.default_rng(seed)
    centres = 2.0 * rng.standard_normal((k, 12), np.float32)
    shares = rng.dirichlet(np.full(k, 8.0))
    if rare_share:
        shares = np.append(rare_share, (1 - rare_share) * shares[1:] / shares[1:].sum())
    maps = [(rng.permutation(12)[:8], rng.standard_normal((8, d), np.float32) / 5) for d in (64, 64, 32)]
    labels = rng.choice(k, n, p=shares)
    views = []
    for seen, mixing in maps:
        view = (centres[:, seen][labels] + 1.5 * rng.standard_normal((n, 8), np.float32)) @ mixing
        np.tanh(view, out=view)
        for part in np.array_split(view, n // 500_000 + 1):
            part += 0.3 * rng.standard_normal(part.shape, np.float32)
        views.append(view)
    return Labelled("curved", views, ["features"] * 3, labels)


def wide(n: int, k: int = 6) -> Labelled:
    """As omics are: thousands of correlated columns, of which one in ten depends on the cluster."""
    rng = np.random.default_rng(1)
    labels, views = _unequal(n, k, rng), []
    for width in (3_000, 1_000):
        shifts = 0.45 * rng.standard_normal((k, width), np.float32) * (rng.random(width) < 0.1)
        batches = rng.standard_normal((n, 4), np.float32) @ rng.standard_normal((4, width), np.float32)
        views.append(shifts[labels] + 0.1 * batches + rng.standard_normal((n, width), np.float32))
    return Labelled("wide", views, ["features"] * 2, labels)


def many_views(n: int) -> Labelled:
    """24 sensors, each of which tells little by itself."""
    return _blobs("many views", n, k=8, widths=[6, 10, 16] * 8, apart=0.4)


def many_clusters(n: int) -> Labelled:
    return _blobs("many clusters", n, k=100, widths=[40, 30, 20], apart=0.8)


def _blobs(name: str, n: int, k: int, widths: list[int], apart: float) -> Labelled:
    rng = np.random.default_rng(2)
    labels, views = _unequal(n, k, rng), []
    for width in widths:
        view = apart * rng.standard_normal((k, width))[labels] + rng.standard_t(8, (n, width))
        views.append((view * rng.lognormal(0, 1, width)).astype(np.float32))
    return Labelled(name, views, ["features"] * len(widths), labels)


def documents(n: int, terms: int = 20_000, views: int = 3, k: int = 20, length: int = 100) -> Labelled:
    """Words follow Zipf's law. A fifth come from the document's topic, which each view confuses with one other."""
    rng = np.random.default_rng(0)
    labels, counts = _unequal(n, k, rng), []
    zipf = 1 / np.arange(10, terms + 10)
    for _ in range(views):
        orders = np.array([rng.permutation(terms) for _ in range(k // 2 + 1)], np.int32)
        topics = np.where(rng.random((n, length)) < 0.2, 1 + (rng.permutation(k) // 2)[labels, None], 0)
        words = orders[topics, rng.choice(terms, (n, length), p=zipf / zipf.sum())]
        cells = np.repeat(np.arange(n, dtype=np.int32), length), words.ravel()
        counts.append(sp.csr_array((np.ones(words.size, np.float32), cells), shape=(n, terms)))
    return Labelled("documents", counts, ["features"] * views, labels)


def sparse(n: int) -> Labelled:
    """Purchases and tags."""
    rng = np.random.default_rng(3)
    labels = _unequal(n, 12, rng)
    views = [
        _counts(labels, width, 1 + rng.poisson(mean, n), rng) for width, mean in ((50_000, 25), (4_000, 8))
    ]
    return Labelled("sparse", views, ["features"] * 2, labels)


def communities(n: int, k: int = 10, links_per_node: int = 10, seed: int = 0) -> Labelled:
    """One graph with uneven degrees, in which 70% of the links are drawn within a community."""
    rng = np.random.default_rng(seed)
    labels = _unequal(n, k, rng)
    count = n * links_per_node
    activity = rng.lognormal(0, 0.5, n)
    sources = rng.choice(n, count, p=activity / activity.sum())
    sizes, own = np.bincount(labels), labels[sources]
    within = (np.cumsum(sizes) - sizes)[own] + rng.integers(sizes[own])
    targets = np.argsort(labels)[np.where(rng.random(count) < 0.7, within, rng.integers(n, size=count))]
    links = sp.csr_array((np.ones(count, np.float32), (sources, targets)), shape=(n, n))
    return Labelled("graph", [links + links.T], ["graph"], labels)


def customers(n: int, k: int = 8, seed: int = 0) -> tuple[pa.Table, Labelled]:
    """A mixed table; and a basket of 20,000 products and the words of support tickets, which 60% lack."""
    rng = np.random.default_rng(seed)
    labels = _unequal(n, k, rng)
    traits = 1.2 * rng.standard_normal((k, 4))[labels] + rng.standard_normal((n, 4))
    plan = np.where(rng.random(n) < 0.6, labels % 4, rng.integers(4, size=n))
    table = pa.table(
        {
            "spend": 50 * np.exp(traits[:, 0]),
            "visits": rng.poisson(np.exp(1.5 + traits[:, 1] / 2)),
            "age": pa.array(45 + 8 * traits[:, 2], mask=rng.random(n) < 0.1),
            "tenure_days": 900 + 200 * traits[:, 3],
            "plan": pa.array(["free", "basic", "plus", "pro"]).take(plan),
            "region": pa.array(["north", "south", "east", "west"]).take(rng.integers(4, size=n)),
            "newsletter": rng.random(n) < 0.5,
        }
    )
    basket = _counts(labels, 20_000, 1 + rng.poisson(12, n), rng)
    tickets = _counts(labels, 30_000, rng.poisson(30, n) * (rng.random(n) < 0.4), rng)
    return table, Labelled("customers", [basket, tickets], ["features"] * 2, labels)


def _unequal(n: int, k: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(k, n, p=rng.dirichlet(np.full(k, 8.0)))


def _counts(labels: np.ndarray, width: int, lengths: np.ndarray, rng: np.random.Generator) -> sp.csr_array:
    """Items by Zipf's law. Four draws in ten follow the cluster's own ranking, the rest everyone's."""
    rankings = np.array([rng.permutation(width) for _ in range(labels.max() + 2)], np.int32)
    rows = np.repeat(np.arange(len(labels), dtype=np.int32), lengths)
    ranks = (width ** rng.random(len(rows), np.float32)).astype(np.int32) - 1
    items = rankings[np.where(rng.random(len(rows), np.float32) < 0.4, labels[rows], -1), ranks]
    return sp.csr_array((np.ones(len(rows), np.float32), (rows, items)), shape=(len(labels), width))


# What makes each shape of input, and the larger of the two sizes at which every method is timed on it.
SHAPES: dict[str, tuple[Callable[[int], Labelled], int]] = {
    "wide": (wide, 5_000),
    "many views": (many_views, 5_000),
    "many clusters": (many_clusters, 5_000),
    "sparse": (sparse, 10_000),
    "curved": (curved_mixture, 100_000),
}
