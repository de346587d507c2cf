"""More samples than the core holds."""

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import normalized_mutual_info_score as nmi

from tests.engine.support import fit, view
from viewfuse_engine.methods.auto.auto import CORE
from viewfuse_engine.model import Model
from viewfuse_engine.monitor import Monitor


@pytest.mark.parametrize("k", [3, 8])
def test_a_rare_cluster_is_found(k):
    rng, n = np.random.default_rng(k), 8 * CORE
    truth = rng.choice(k, n, p=[0.005, *np.full(k - 1, 0.995 / (k - 1))])
    centres = 7 * np.eye(12)[:k] @ np.linalg.qr(rng.standard_normal((12, 12)))[0]
    points = centres[truth] + rng.standard_normal((n, 12))
    views = [view("a", points[:, :6]), view("b", points[:, 6:])]
    result = fit(views, n_clusters=k)
    assert ((result.labels == k - 1) == (truth == 0)).mean() > 0.999
    assert nmi(truth, result.labels) > 0.98


def test_curved_clusters_are_placed_by_a_small_model(tmp_path):
    points, truth = make_moons(4 * CORE, noise=0.06, random_state=0)
    views = [view("points", points)]
    result = fit(views, n_clusters=2)
    assert nmi(truth, result.labels) > 0.98
    result.model.save(tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < points.nbytes / 2
    model = Model.load(tmp_path)
    np.testing.assert_array_equal(model.predict(views, len(truth), Monitor()).labels, result.labels)
    assert model.embed(views, len(truth), Monitor())[1].shape == (len(truth), 2)


def test_a_view_that_no_core_sample_has():
    rng, n = np.random.default_rng(0), 8 * CORE
    truth = np.arange(n) % 2
    common = view("common", 8 * truth[:, None] + rng.standard_normal((n, 3)))
    rare = view("rare", rng.standard_normal((2, 3)), rows=[5, 77])
    assert nmi(truth, fit([common, rare], n_clusters=2).labels) > 0.99
