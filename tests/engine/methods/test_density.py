"""Multi-view DBSCAN."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.cluster import DBSCAN

from tests.engine.methods.common import ari, as_given, fit, noise, overlapping, squared_distances, view
from viewfuse_engine.monitor import Monitor


@pytest.mark.parametrize(
    ("combine", "pick", "radius"), [("union", np.min, 0.7), ("intersection", np.max, 2.5)]
)
def test_it_is_dbscan_on_the_combined_distance(combine, pick, radius):
    blocks, _ = overlapping(400, 5, (2, 3), spread=0.8)
    distances = [np.sqrt(squared_distances(x, x)) for x in blocks]
    scaled = [d / (radius * np.median(np.sort(d, axis=1)[:, 4])) for d in distances]
    plain = DBSCAN(1, min_samples=5, metric="precomputed").fit(pick(scaled, axis=0))
    labels = as_given(blocks, "mv-dbscan", None, combine=combine, radius=radius).labels
    assert 0 < (labels < 0).sum() < 300 and labels.max() > 0
    np.testing.assert_array_equal(labels < 0, plain.labels_ < 0)
    assert ari(labels[plain.core_sample_indices_], plain.labels_[plain.core_sample_indices_]) == 1


def test_intersection_splits_what_union_chains():
    truth = np.arange(150) % 3
    blocks = [20 * (truth[:, None] == alone) + noise(150, 2, alone) for alone in (0, 2)]
    assert ari(as_given(blocks, "mv-dbscan", None, radius=8).labels, truth) == 1
    chained = as_given(blocks, "mv-dbscan", None, radius=8, combine="union")
    assert not chained.labels.any()
    assert "gives one cluster" in chained.warnings[0]


def test_no_core_sample_leaves_only_noise():
    blocks, _ = overlapping()
    result = as_given(blocks, "mv-dbscan", None, radius=0.01)
    assert (result.labels == -1).all()
    assert "gives no cluster" in result.warnings[0]


@pytest.mark.parametrize("prepare", [{}, {"a": "none", "b": "none"}])
def test_sparse_views_at_the_default_radius(prepare):
    rng, truth = np.random.default_rng(0), np.arange(90) % 3
    rates = np.repeat(np.eye(3, 6), 20, axis=1) * 4 + 0.01
    views = [view(name, sp.csr_array(rng.poisson(rates[truth]))) for name in "ab"]
    result = fit(views, "mv-dbscan", None, prepare=prepare)
    clustered = result.labels >= 0
    assert clustered.mean() > 0.8
    assert ari(result.labels[clustered], truth[clustered]) == 1
    np.testing.assert_array_equal(result.model.predict(views, 90, Monitor()).labels, result.labels)
