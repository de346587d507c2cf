"""Large data with known clusters: curved features, a graph, and a business's customers."""

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from benchmarks.harness import Labelled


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
    return Labelled(f"curved mixture, {n:,}", views, ["features"] * 3, labels)


def communities(n: int, k: int = 10, links_per_node: int = 10, seed: int = 0) -> Labelled:
    """One graph with uneven degrees, in which 70% of the links are drawn within a community."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(k, n, p=rng.dirichlet(np.full(k, 8.0)))
    count = n * links_per_node
    activity = rng.lognormal(0, 0.5, n)
    sources = rng.choice(n, count, p=activity / activity.sum())
    sizes, own = np.bincount(labels), labels[sources]
    within = (np.cumsum(sizes) - sizes)[own] + rng.integers(sizes[own])
    targets = np.argsort(labels)[np.where(rng.random(count) < 0.7, within, rng.integers(n, size=count))]
    links = sp.csr_array((np.ones(count, np.float32), (sources, targets)), shape=(n, n))
    return Labelled(f"graph, {n:,}", [links + links.T], ["graph"], labels)


def customers(n: int, k: int = 8, seed: int = 0) -> tuple[pa.Table, Labelled]:
    """A mixed table; and a basket of 20,000 products and the words of support tickets, which 60% lack."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(k, n, p=rng.dirichlet(np.full(k, 8.0)))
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
    return table, Labelled(f"customers, {n:,}", [basket, tickets], ["features"] * 2, labels)


def _counts(labels: np.ndarray, width: int, lengths: np.ndarray, rng: np.random.Generator) -> sp.csr_array:
    """Items by Zipf's law. Four draws in ten follow the cluster's own ranking, the rest everyone's."""
    rankings = np.array([rng.permutation(width) for _ in range(labels.max() + 2)], np.int32)
    rows = np.repeat(np.arange(len(labels), dtype=np.int32), lengths)
    ranks = (width ** rng.random(len(rows), np.float32)).astype(np.int32) - 1
    items = rankings[np.where(rng.random(len(rows), np.float32) < 0.4, labels[rows], -1), ranks]
    return sp.csr_array((np.ones(len(rows), np.float32), (rows, items)), shape=(len(labels), width))
