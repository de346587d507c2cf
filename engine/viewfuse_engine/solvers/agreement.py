"""Which views deserve a say: those that agree with another, or failing that, those with structure of their own."""

from collections.abc import Sequence

import numpy as np

from viewfuse_engine.arrays import Floats, Sparse
from viewfuse_engine.placement.fusion import Block
from viewfuse_engine.solvers import lloyd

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
    if len(rows) < LEAST_OVERLAP:
        return np.nan
    values = block.values
    if len(rows) < len(values):
        graph, values = graph[rows][:, rows], values[rows]
    n, values = len(values), values - values.mean(axis=0)
    covariance = (values.T @ values).astype(np.float64) / n
    alike = float(np.vdot(graph @ values, values)) + graph.data.sum() * np.trace(covariance) / (n - 1)
    # The variance of the sum under a random order of the rows, without the parts that centring removes.
    links = np.square(graph.data).sum(dtype=np.float64) - graph.data.sum(dtype=np.float64) ** 2 / n**2
    spread = max(
        np.square(covariance).sum() - np.trace(covariance) ** 2 / n, 0.05 * np.square(covariance).sum()
    )
    return alike / np.sqrt(2 * links * spread) if links * spread > 0 else np.nan


def weigh(blocks: Sequence[Block], graphs: Sequence[Sparse], k: int) -> tuple[Floats, bool]:
    """Weights of at most 1, and whether any two views agree. `graphs` link each block's nearest neighbours."""
    if len(blocks) == 1:
        return np.ones(1), False
    pairs = np.full((len(blocks), len(blocks)), np.nan)
    for v, w in zip(*np.nonzero(~np.eye(len(blocks), dtype=bool)), strict=True):
        pairs[v, w] = evidence(graphs[v], blocks[w])
    best = np.fmax.reduce(np.fmax(pairs, pairs.T), axis=1)
    compared = ~np.isnan(best)
    weights = np.ones(len(blocks))
    if agree := bool((best[compared] >= REAL).any()):
        weights[compared] = np.clip(
            (best[compared] - CHANCE) / (min(np.nanmax(best), CERTAIN) - CHANCE), 0, 1
        )
    elif compared.any():
        gaps = np.array([_structure(block.values[block.present], k) for block in blocks])[compared]
        weights[compared] = np.square(np.maximum(gaps, 0) / gaps.max()) if gaps.max() > 0 else 1
    return np.where(weights < NEGLIGIBLE, 0, weights), agree


def _structure(values: Floats, k: int) -> float:
    """Against independent uniform columns, so correlated columns count as structure too."""
    return gap(values, k, np.random.default_rng(0).random)


def has_clusters(fused: Floats, k: int, views_agree: bool) -> bool:
    """Whether k-means does better than on one cloud of the same shape.

    Even noise can be flatter than a normal cloud, so unless the views vouch for each other the cloud is uniform.
    """
    rng = np.random.default_rng(0)
    spreads = np.sqrt(np.maximum(np.linalg.eigvalsh(np.atleast_2d(np.cov(fused, rowvar=False))), 0))
    draw = rng.standard_normal if views_agree else rng.random
    margin = 0 if views_agree else 0.02
    return gap(fused, k, lambda shape: spreads * draw(shape)) > margin


def gap(values: Floats, k: int, draw_null) -> float:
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
