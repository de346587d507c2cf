import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

from tests.engine.support import fit, planted, view
from viewfuse_engine.monitor import Monitor


def warned(result):
    return any("no cluster structure" in warning for warning in result.warnings)


@pytest.mark.parametrize("k", [2, 3, 7, 16, 30])
@pytest.mark.parametrize("widths", [(10,), (5, 5)])
def test_planted_clusters_are_counted(k, widths):
    views, truth = planted(n=20 * k + 100, k=k, widths=widths, seed=k)
    result = fit(views, n_clusters=None)
    assert adjusted_rand_score(truth, result.labels) == 1
    table = result.fit.outputs["k_scores"]
    assert table["k"].tolist() == list(range(2, 41))
    assert table["k"][table["score"].argmax()] == k
    assert not warned(result)


@pytest.mark.parametrize("k", [2, 5, 20])
def test_communities_and_topics_are_counted(k):
    rng, truth = np.random.default_rng(k), np.arange(40 * k) % k
    links = np.triu(rng.random((40 * k, 40 * k)) < np.where(truth[:, None] == truth, 0.5, 0.05 / k), 1)
    words = rng.poisson(0.01 + 0.4 * (np.arange(60 * k) % k == truth[:, None]))
    for only in (view("links", sp.csr_array(links + links.T), "graph"), view("words", sp.csr_array(words))):
        result = fit([only], n_clusters=None)
        assert adjusted_rand_score(truth, result.labels) > 0.99
        np.testing.assert_array_equal(result.labels, fit([only], n_clusters=k).labels)
        np.testing.assert_array_equal(
            result.model.predict([only], len(truth), Monitor()).labels, result.labels
        )


def test_the_range_is_kept():
    result = fit(planted(n=140, k=7)[0], n_clusters={"min": 3, "max": 5})
    assert result.fit.outputs["k_scores"]["k"].tolist() == [3, 4, 5]
    assert 3 <= result.labels.max() + 1 <= 5


@pytest.mark.parametrize("draw", ["random", "standard_normal", "standard_exponential"])
@pytest.mark.parametrize(("n", "widths"), [(60, (5, 5)), (300, (2,)), (300, (100, 8))])
def test_noise_is_called_structureless(draw, n, widths):
    rng = np.random.default_rng(0)
    views = [view(f"v{v}", getattr(rng, draw)((n, width))) for v, width in enumerate(widths)]
    assert warned(fit(views, n_clusters=None))
