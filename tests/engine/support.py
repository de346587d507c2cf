"""Small data and a short way to fit it, for the engine's tests."""

import numpy as np
import scipy.sparse as sp

from viewfuse_engine import fitting
from viewfuse_engine.datasets.summary import summarise
from viewfuse_engine.datasets.view import View
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.spec import FitSpec, plan


def view(name, data, kind="features", rows=None, columns=None):
    data = sp.csr_array(data, dtype=np.float32) if sp.issparse(data) else np.asarray(data, np.float32)
    return View(name, kind, data, np.arange(data.shape[0]) if rows is None else np.asarray(rows), columns)


def planted(n=60, k=3, widths=(5, 5), spread=0.3, seed=0):
    """Well-separated groups of equal size, which every view shows: (views, true labels)."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % k
    blocks = [3 * rng.standard_normal((k, d))[truth] + spread * rng.standard_normal((n, d)) for d in widths]
    return [view(f"v{i}", block) for i, block in enumerate(blocks)], truth


def fit(views, method="auto", n_clusters=3, monitor=None, on="cpu", **spec):
    n = max(int(v.rows[-1]) + 1 for v in views)
    planned = plan(FitSpec(method=method, n_clusters=n_clusters, **spec), summarise(views, n))
    return fitting.run(planned, views, n, monitor or Monitor(), on)
