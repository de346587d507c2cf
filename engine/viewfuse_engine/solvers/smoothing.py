"""Spreads features along the links of thin graphs, which say too little to be embedded on their own."""

from collections.abc import Sequence

import numpy as np

from viewfuse_engine.arrays import Floats, Sparse
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.placement.fusion import Block, LinkSource, Part, Smoothing, block_of
from viewfuse_engine.prepare.counts import fit_log_counts
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.prepare.steps import fit_sphere
from viewfuse_engine.solvers import agreement, eigen, graphs

# A graph is thin if its median node has fewer links than this.
THIN_DEGREE = 8
STEPS = 8
# The odds that a step returns to a sample's own features, when features and links weigh the same.
RESTART_ODDS = 0.15 / 0.85
# In fewer dimensions, the direction of a row says too little to stand for it.
LEAST_WIDTH = 3


def diffuse(graph: Sparse, values: Floats, steps: int, restart: float, monitor: Monitor) -> Floats:
    """Personalised PageRank: each step mixes a row's own values with the mean of its neighbours'."""
    product, smooth = eigen.operator(graph).apply, values
    share = (np.float32(1 - restart) / np.maximum(graphs.degrees(graph), np.float32(1e-30)))[:, None]
    own = np.float32(restart) * values
    for _ in range(steps):
        monitor.tick()
        smooth = product(smooth)
        smooth *= share
        smooth += own
    return smooth


def parts_of(views: Sequence[Prepared], n: int, weights: Floats, monitor: Monitor) -> list[Part]:
    """A part for each view, except the thin graphs that went to smooth the features they agree with."""
    thin = [g for g, view in enumerate(views) if view.kind == "graph" and _is_thin(view.view.data)]
    logs = {g: fit_log_counts(views[g].view.data) for g in thin}
    links = {g: graphs.on_all_samples(logs[g].apply(views[g].view.data), views[g].rows, n) for g in thin}
    parts, spent = [], set()
    for v, view in enumerate(views):
        part = Part(v)
        if thin and view.kind == "features":
            block = block_of(view, n)
            used = [g for g in thin if _agree(links[g], block)]
            if used and block.values.shape[1] >= LEAST_WIDTH:
                odds = RESTART_ODDS * weights[v] / weights[used].mean()
                restart = float(odds / (1 + odds))
                smooth = diffuse(sum(links[g] for g in used), block.values, STEPS - 1, restart, monitor)
                sources = [LinkSource(g, logs[g], _rows_of(smooth, views[g])) for g in used]
                part = Part(v, Smoothing(sources, restart, fit_sphere(smooth[:: n // 50_000 + 1])))
                spent.update(used)
        parts.append(part)
    return [part for part in parts if part.view not in spent]


def _is_thin(graph: Sparse) -> bool:
    return bool(np.median(np.diff(graph.indptr)) < THIN_DEGREE)


def _agree(links: Sparse, block: Block) -> bool:
    return agreement.evidence(graphs.normalised(links), block) >= agreement.REAL


def _rows_of(values: Floats, view: Prepared) -> Floats:
    return values if len(view.rows) == len(values) else values[view.rows]
