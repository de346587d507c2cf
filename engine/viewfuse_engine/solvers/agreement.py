"""Which views deserve a say: those that agree with another, or failing that, those with structure of their own."""

from collections.abc import Callable, Sequence

import numpy as np

from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.placement.fusion import Block
from viewfuse_engine.prepare.dependence import LEAST_SHARE
from viewfuse_engine.solvers import eigen, lloyd, separation
from viewfuse_engine.solvers.rows import squared_norms

# Agreement, in standard deviations above chance: a view counts for nothing below the first, and in full from the
# last. No pair is taken to agree unless one reaches the second.
CHANCE, REAL, CERTAIN = 3.0, 4.0, 6.0
# Two views with fewer samples in common than this cannot be compared.
LEAST_OVERLAP = 16
# A view with less than this share of the heaviest one's weight is left out.
NEGLIGIBLE = 0.03
# Structure is measured on this many rows.
STRUCTURE_ROWS = 2_000


def evidence(graph: Sparse, block: Block) -> float:
    """How much more alike linked samples are in the block than by chance, in standard deviations; or NaN."""
    rows = np.flatnonzero(block.present & (np.diff(graph.indptr) > 0))
    if (n := len(rows)) < LEAST_OVERLAP:
        return np.nan
    if n < len(block.values):
        graph, block = graph[rows][:, rows], Block(block.values[rows], block.present[rows])
    values, covariance, total = block.centred, block.covariance, float(graph.data.sum())
    alike = float(np.vdot(eigen.operator(graph).apply(values), values)) + total * np.trace(covariance) / (
        n - 1
    )
    # The variance of the sum under a random order of the rows, without the parts that centring removes.
    links = float(graph.data @ graph.data) - total**2 / n**2
    spread = max(
        np.square(covariance).sum() - np.trace(covariance) ** 2 / n, 0.05 * np.square(covariance).sum()
    )
    return alike / np.sqrt(2 * links * spread) if links * spread > 0 else np.nan


def weigh(
    blocks: Sequence[Block], graphs: Sequence[Sparse], vouched: list[bool], k: int
) -> tuple[Floats, bool]:
    """Weights of at most 1, and whether any two views agree. `graphs` link each block's nearest neighbours.

    A `vouched` block is made of views that are already known to agree.
    """
    if len(blocks) == 1:
        return np.ones(1), vouched[0]
    pairs = np.full((len(blocks), len(blocks)), np.nan)
    for v, w in zip(*np.nonzero(~np.eye(len(blocks), dtype=bool)), strict=True):
        pairs[v, w] = evidence(graphs[v], blocks[w])
    best = np.fmax.reduce(np.fmax(pairs, pairs.T), axis=1)
    best[vouched] = CERTAIN
    compared = ~np.isnan(best)
    weights = np.ones(len(blocks))
    if agree := bool((best[compared] >= REAL).any()):
        weights[compared] = np.clip(
            (best[compared] - CHANCE) / (min(np.nanmax(best), CERTAIN) - CHANCE), 0, 1
        )
    elif compared.any():
        structure = np.array([_structure(block.values[block.present], k) for block in blocks])[compared]
        if (most := structure.max()) > 0:
            weights[compared] = np.clip(2 * structure / min(most, 2) - 1, 0, 1)
    return np.where(weights < NEGLIGIBLE, 0, weights), agree


def discounts(
    blocks: Sequence[Block], graphs: Sequence[Sparse], tied: Sequence[float], weights: Floats
) -> Floats:
    """A view of few distinct rows always falls into groups, so it counts only as far as the others predict it.

    `tied` is each block's share of rows that have many identical to them.
    """
    factors = np.ones(len(blocks))
    for v, block in enumerate(blocks):
        others = [graph for w, graph in enumerate(graphs) if w != v and weights[w] > 0]
        if tied[v] > 0 and others:
            values, links = block.values, sum(others[1:], others[0])
            squares = (links @ block.present.astype(np.float32)) @ squared_norms(values)
            if squares > 0:
                predicted = np.clip(np.vdot(links @ values, values) / squares, LEAST_SHARE, 1)
                factors[v] = 1 - tied[v] * (1 - predicted)
    return factors


def _structure(values: Floats, k: int) -> float:
    """In units of chance. It is set against independent uniform columns, so correlated ones count too."""
    return _gap(values, k, np.random.default_rng(0).random) / _chance_gap(values)


def _chance_gap(values: Floats) -> float:
    return 0.03 + 2 / np.sqrt(values[:STRUCTURE_ROWS].size)


def has_clusters(fused: Floats, labels: Ints, graph: Sparse, views_agree: bool) -> bool:
    """Whether gaps part the clusters, or k-means does better than on one cloud of the same shape.

    Noise can be flatter than a normal cloud, so unless the views vouch for each other the cloud is uniform.
    """
    k, rng = int(labels.max()) + 1, np.random.default_rng(0)
    links = graph.tocoo()
    uncut = (labels[links.row] == labels[links.col]).all()
    if uncut or separation.least(fused, labels) >= separation.DISTINCT:
        return k > 1
    spreads = np.sqrt(np.maximum(np.linalg.eigvalsh(np.atleast_2d(np.cov(fused, rowvar=False))), 0))
    if views_agree:
        return _gap(fused, k, lambda shape: spreads * rng.standard_normal(shape)) > 0
    return _gap(fused, k, lambda shape: spreads * rng.random(shape)) > _chance_gap(fused)


def _gap(values: Floats, k: int, draw_null: Callable[[tuple[int, ...]], Floats]) -> float:
    """The log of how much more variance k-means leaves in null data than in `values`."""
    if len(values) <= k:
        return 0.0
    values = values[:: -(-len(values) // STRUCTURE_ROWS)]
    k = max(2, min(k, len(values) // 4))
    return float(np.log(_unexplained(draw_null(values.shape), k) / _unexplained(values, k)))


def _unexplained(values: Floats, k: int) -> float:
    values = (values - values.mean(axis=0)).astype(np.float32)
    total = float(np.square(values).sum())
    return max(lloyd.kmeans(values, k, 0, n_init=3, tol=1e-3).objective / total, 1e-3) if total > 0 else 1.0
