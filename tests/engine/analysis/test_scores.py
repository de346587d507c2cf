import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import metrics

from tests.engine.support import planted, view
from viewfuse_engine.analysis import scores
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.prepare.recipes import prepare


def label_free(views, labels):
    return scores.label_free(views, np.asarray(labels), Monitor())


def test_silhouette_and_davies_bouldin_agree_with_scikit_learn():
    views, truth = planted(n=300, k=4, spread=2)
    labels = 3 * truth
    labels[:9], labels[9] = -1, 1
    kept = labels >= 0
    blocks = [prepare(v, "embedded", 5).data[kept] for v in views]
    found = label_free(views, labels)
    assert found.n_scored == 291
    assert found.silhouette == pytest.approx(
        metrics.silhouette_score(np.hstack(blocks), labels[kept]), abs=1e-4
    )
    assert found.davies_bouldin == pytest.approx(
        metrics.davies_bouldin_score(np.hstack(blocks), labels[kept]), 1e-4
    )
    assert found.views["v1"].silhouette == pytest.approx(
        metrics.silhouette_score(blocks[1], labels[kept]), abs=1e-4
    )
    assert found.modularity is None


def test_modularity_of_two_triangles_and_a_bridge():
    links = np.kron(np.eye(2), np.ones((3, 3))) - np.eye(6)
    links[2, 3] = links[3, 2] = 1
    found = label_free([view("links", sp.csr_array(links), "graph")], [0, 0, 0, 1, 1, 1])
    assert found.modularity == pytest.approx(6 / 7 - 1 / 2)
    assert found.view_agreement is None


def test_agreement_tells_like_views_from_unrelated_ones():
    views, truth = planted(n=600)
    noise = view("noise", np.random.default_rng(1).standard_normal((600, 5)))
    assert label_free(views, truth).view_agreement == pytest.approx(1)
    assert abs(label_free([views[0], noise], truth).view_agreement) < 0.1


def test_an_absent_view_does_not_lower_the_scores():
    views, truth = planted(n=300)
    halves = [
        view(v.name, v.data[rows], rows=rows)
        for v, rows in zip(views, (range(200), range(100, 300)), strict=True)
    ]
    whole, partial = label_free(views, truth), label_free(halves, truth)
    assert partial.silhouette == pytest.approx(whole.silhouette, abs=0.03)
    assert partial.davies_bouldin == pytest.approx(whole.davies_bouldin, abs=0.03)


def test_a_sample_gives_nearly_the_exact_scores(monkeypatch):
    views, truth = planted(n=2_000, spread=2)
    exact = label_free(views, truth)
    monkeypatch.setattr(scores, "SAMPLE", 500)
    sampled = label_free(views, truth)
    assert (exact.n_scored, sampled.n_scored) == (2_000, 500)
    assert sampled.silhouette == pytest.approx(exact.silhouette, abs=0.02)


@pytest.mark.parametrize("label", [0, -1])
def test_fewer_than_two_clusters_have_no_scores(label):
    assert label_free(planted()[0], np.full(60, label)).silhouette is None


def test_many_clusters_are_scored_in_blocks():
    views, truth = planted(n=900, k=300, spread=1)
    fused = np.hstack([prepare(v, "embedded", 300).data for v in views])
    assert label_free(views, truth).davies_bouldin == pytest.approx(
        metrics.davies_bouldin_score(fused, truth), 1e-4
    )
