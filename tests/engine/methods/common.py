"""Data and literal formulas that the tests of several methods use."""

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score as ari

from tests.engine.support import fit, planted, view

__all__ = ["ari", "as_given", "fit", "planted", "view"]


def as_given(blocks, method, k=3, **params):
    """Fit arrays with no preparation, so that a test can redo the arithmetic."""
    views = [view(f"v{number}", block) for number, block in enumerate(blocks)]
    return fit(views, method, k, params=params, prepare={v.name: "none" for v in views})


def overlapping(n=150, k=3, widths=(4, 6), spread=2.0, seed=0):
    """(centred arrays, true labels)."""
    views, truth = planted(n, k, widths, spread, seed)
    return [(v.data - v.data.mean(axis=0)).astype(float) for v in views], truth


def noise(n, width, seed=5):
    return np.random.default_rng(seed).standard_normal((n, width))


def rings(n=300, seed=0):
    rng, truth = np.random.default_rng(seed), np.arange(n) % 2
    angle = np.linspace(0, 2 * np.pi, n)
    points = np.column_stack([np.cos(angle), np.sin(angle)]) * (1 + 3 * truth[:, None])
    return points + 0.05 * rng.standard_normal((n, 2)), truth


def block_graph(truth, inside=0.5, across=0.05, seed=0):
    rng = np.random.default_rng(seed)
    chance = np.where(truth[:, None] == truth, inside, across)
    upper = np.triu((rng.random(chance.shape) < chance) * rng.uniform(0.5, 1, chance.shape), 1)
    return upper + upper.T


def on_graphs(graphs, method, k=3, **params):
    views = [view(f"g{number}", sp.csr_array(graph), "graph") for number, graph in enumerate(graphs)]
    return fit(views, method, k, params={"regularisation": 0} | params)


def normalised(graph):
    root = graph.sum(axis=1) ** -0.5
    return root[:, None] * graph * root


def leading(matrix, k):
    return np.linalg.eigh(matrix)[1][:, -k:]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def assert_same_geometry(a, b, atol=0.02):
    """Equal up to a rotation."""
    np.testing.assert_allclose(a @ a.T, b @ b.T, atol=atol)


def residuals(block, labels):
    return block - np.array([block[labels == c].mean(axis=0) for c in range(labels.max() + 1)])[labels]


def squared_distances(a, b):
    return np.square(a[:, None] - b).sum(axis=2)


def shares(result):
    return result.fit.weights.values / result.fit.weights.values.sum()
