"""The shared solvers, against slow and plain versions of the same."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from sklearn.cluster import KMeans

from tests.engine.methods.common import ari, block_graph, noise, normalised, overlapping, squared_distances
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import breathing, eigen, graphs, lloyd, neighbours, proximal, threads

FORMS = pytest.mark.parametrize("form", [np.asarray, sp.csr_array])


@FORMS
@pytest.mark.parametrize("n", [500, lloyd.PIECE + 500])
def test_lloyd_skips_no_row_that_should_move(form, n):
    x = overlapping(n, 6, (5,), spread=3.0)[0][0].astype(np.float32)
    ours = lloyd.refine(form(x), x[:6] + 1, max_iter=300, tol=0)
    plain = KMeans(6, init=x[:6] + 1, n_init=1, tol=0).fit(x.astype(float))
    assert (ours.labels == plain.labels_).mean() > 0.998
    assert ours.objective == pytest.approx(plain.inertia_, rel=1e-4)
    assert (np.diff(ours.curve.values) <= 1e-6 * ours.objective).all()


def test_an_empty_cluster_takes_the_costliest_row():
    x = np.array([[0], [1], [2], [10]], np.float32)
    assert lloyd.refine(x, np.array([[1], [99]])).labels.tolist() == [0, 0, 0, 1]


def test_breathing_moves_a_centre_that_lloyd_cannot():
    x = (10 * (np.arange(90) % 3)[:, None] + noise(90, 1) / 10).astype(np.float32)
    stuck = lloyd.refine(x, np.array([[-0.1], [0.1], [15]]))
    assert ari(stuck.labels, np.arange(90) % 3) < 0.6
    assert ari(breathing.improved(x, stuck, Monitor()).labels, np.arange(90) % 3) == 1


def test_restarts_on_a_sample_still_label_every_row():
    (x,), truth = overlapping(20_000, 4, (6,), spread=0.3)
    assert ari(lloyd.kmeans(x, 4, seed=0).labels, truth) == 1


def test_threads_change_no_result(monkeypatch):
    x = noise(3000, 40).astype(np.float32)
    outcomes = []
    for count in (1, 3):
        monkeypatch.setattr(threads.numba, "get_num_threads", lambda count=count: count)
        outcomes.append((lloyd.kmeans(x, 8, seed=3).labels, neighbours.among(x, 5).indices))
    np.testing.assert_equal(*outcomes)


@FORMS
@pytest.mark.parametrize("width", [3, 20])
def test_neighbours_are_exact_and_never_the_row_itself(form, width):
    x = noise(1100, width).astype(np.float32)
    x[:25] = x[0]
    found = neighbours.among(form(x), 8)
    distances = squared_distances(x, x) + np.diag(np.full(len(x), np.inf))
    np.testing.assert_allclose(found.squared, np.sort(distances, axis=1)[:, :8], atol=1e-4)
    np.testing.assert_allclose(np.take_along_axis(distances, found.indices, 1), found.squared, atol=1e-4)


def test_neighbours_far_from_the_origin():
    x = noise(300, 10).astype(np.float32) + 3000
    nearest = np.argsort(squared_distances(x, x), axis=1)[:, 1]
    np.testing.assert_array_equal(neighbours.among(x, 1).indices[:, 0], nearest)


@FORMS
def test_approximate_neighbours_are_mostly_the_exact_ones(form):
    x = form((noise(4000, 6) @ noise(6, 20, seed=1)).astype(np.float32))
    exact, rough = (neighbours.among(x, 10, exact=choice).indices for choice in (True, False))
    assert (exact[:, :, None] == rough[:, None]).any(axis=2).mean() > 0.95
    assert (rough != np.arange(4000)[:, None]).all()


@pytest.mark.parametrize("width", [1, 7, 8, 24, 121])
def test_sparse_product_at_any_width(width):
    matrix = sp.random_array((50, 50), density=0.1, rng=0, format="csr", dtype=np.float32)
    block = noise(50, width).astype(np.float32)
    np.testing.assert_allclose(eigen.operator(matrix).apply(block), matrix @ block, atol=1e-5)


@FORMS
@pytest.mark.parametrize("parts", [1, 6, 30])
def test_top_finds_repeated_eigenvalues(form, parts):
    matrix = normalised(block_graph(np.arange(600) % max(parts, 6), 0.6, 0.02 if parts == 1 else 0))
    found = eigen.top(form(matrix), 6)
    np.testing.assert_allclose(found.values, np.linalg.eigvalsh(matrix)[::-1][:6], atol=1e-4)
    np.testing.assert_allclose(found.vectors.T @ found.vectors, np.eye(6), atol=1e-4)
    assert np.linalg.norm(matrix @ found.vectors - found.vectors * found.values, axis=0).max() < 1e-3


def test_top_is_algebraic_and_leaves_a_stale_start():
    axes = scipy.linalg.qr(noise(300, 300))[0]
    values = np.concatenate([[3, 2, 1.5], np.linspace(1, -10, 297)])
    found = eigen.top((axes * values) @ axes.T, 3, start=axes[:, 1:4])
    np.testing.assert_allclose(found.values, values[:3], atol=1e-3)


@pytest.mark.parametrize(
    "matrix", [sp.csr_array((300, 300)), sp.eye_array(300, format="csr"), np.ones((300, 300))]
)
def test_top_of_a_degenerate_matrix(matrix):
    found = eigen.top(matrix, 3)
    expected = np.linalg.eigvalsh(sp.csr_array(matrix).toarray())[::-1][:3]
    np.testing.assert_allclose(found.values, expected, atol=1e-2)
    np.testing.assert_allclose(found.vectors.T @ found.vectors, np.eye(3), atol=1e-3)


def test_simplex_is_a_projection_and_not_a_rescaling():
    np.testing.assert_allclose(
        proximal.simplex(np.array([[1, 0.6, -3], [0, 0, 0]])), [[0.7, 0.3, 0], [1 / 3] * 3], 1e-6
    )


def test_adaptive_weights():
    weights = graphs.adaptive_weights(np.array([[1.0, 2, 4], [5, 5, 5]]))
    np.testing.assert_allclose(weights, [[0.6, 0.4, 0], [0.5, 0.5, 0]])
