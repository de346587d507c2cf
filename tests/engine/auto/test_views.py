"""What auto makes of good, bad, missing and mixed views."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits, make_circles
from sklearn.metrics import normalized_mutual_info_score as nmi

from tests.engine.support import fit, planted, view
from viewfuse_engine.datasets.view import Columns
from viewfuse_engine.model import Model
from viewfuse_engine.monitor import Monitor

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def shares(result):
    return result.fit.weights.values / result.fit.weights.values.sum()


def digits():
    pixels, truth = load_digits(return_X_y=True)
    return [view("top", pixels[:, :32]), view("bottom", pixels[:, 32:])], truth


def citations(n=600, seed=0):
    """Words that barely tell three topics apart, and about four links a paper, mostly within its topic."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % 3
    words = rng.poisson(0.02 + 0.03 * (np.arange(300) % 3 == truth[:, None]))
    sources = np.repeat(np.arange(n), 2)
    targets = (sources + 3 * rng.integers(1, n // 3, size=2 * n) + (rng.random(2 * n) < 0.1)) % n
    links = sp.csr_array((np.ones(2 * n), (sources, targets)), shape=(n, n))
    return [view("words", sp.csr_array(words)), view("links", links + links.T, "graph")], truth


def test_real_data_and_what_confidence_says_of_it():
    views, truth = digits()
    result = fit(views, n_clusters=10)
    assert nmi(truth, result.labels) > 0.78
    commonest = np.array([np.bincount(truth[result.labels == c]).argmax() for c in range(10)])
    unsure, sure = np.array_split((commonest[result.labels] == truth)[np.argsort(result.fit.confidence)], 2)
    assert sure.mean() > unsure.mean() + 0.05
    assert not any("no cluster structure" in warning for warning in result.warnings)


def test_rings():
    points, truth = make_circles(600, noise=0.05, factor=0.45, random_state=0)
    result = fit([view("points", points)], n_clusters=2)
    assert nmi(truth, result.labels) == 1
    assert result.warnings == []


@pytest.mark.parametrize("good", [1, 2])
@pytest.mark.parametrize("width", [1, 5, 2000])
def test_a_noise_view_gets_no_weight(good, width):
    views, truth = planted(widths=(5,) * good)
    result = fit([*views, view("noise", np.random.default_rng(1).standard_normal((60, width)))])
    assert nmi(truth, result.labels) == 1
    assert shares(result)[-1] < 0.02


@pytest.mark.parametrize("copied", [0, 1])
def test_a_shuffled_copy_gets_no_weight(copied):
    for views, _ in (planted(n=150), citations()):
        order, original = np.random.default_rng(1).permutation(len(views[0].rows)), views[copied]
        data = original.data[order][:, order] if original.kind == "graph" else original.data[order]
        result = fit([*views, replace(original, name="copy", data=data)])
        np.testing.assert_array_equal(result.labels, fit(views).labels)
        assert shares(result)[-1] == 0


def test_views_that_each_show_one_group():
    rng, truth = np.random.default_rng(0), np.arange(60) % 3
    views = [view(f"v{g}", 3.0 * (truth == g)[:, None] + rng.standard_normal((60, 5))) for g in (0, 2)]
    assert nmi(truth, fit(views).labels) == 1


def test_a_thin_graph_sharpens_features_and_places_new_nodes(tmp_path):
    views, truth = citations()
    result = fit(views)
    assert nmi(truth, result.labels) > max(nmi(truth, fit([alone]).labels) for alone in views) + 0.03
    result.model.save(tmp_path)
    assert (Model.load(tmp_path).predict(views, 600, Monitor()).labels == result.labels).mean() > 0.99

    old, new = np.arange(540), np.arange(540, 600)
    result = fit([v.restrict(old) for v in views])
    words, links = (v.take(new) for v in views)
    links = replace(links, data=links.data[:, old])
    topic = np.array([np.bincount(truth[old][result.labels == c]).argmax() for c in range(3)])
    no_words = replace(words, data=words.data[:0], rows=words.rows[:0])
    for fresh in ([words, links], [no_words, links]):
        assert (topic[result.model.predict(fresh, 60, Monitor()).labels] == truth[new]).mean() > 0.8


def test_given_weights_set_how_far_a_thin_graph_reaches():
    views, _ = citations()
    words_alone = fit(views[:1]).labels
    mostly_words = fit(views, view_weights={"words": 100, "links": 1}).labels
    assert nmi(words_alone, mostly_words) > nmi(words_alone, fit(views).labels) + 0.2


def test_a_view_that_most_samples_lack_and_missing_cells():
    views, truth = planted(n=300, widths=(6, 6), spread=1)
    rng = np.random.default_rng(0)
    rows = np.flatnonzero(rng.random(300) < 0.15)
    holed = np.where(rng.random((300, 6)) < 0.1, np.nan, views[0].data)
    result = fit([view("holed", holed), view("rare", views[1].data[rows], rows=rows)])
    assert nmi(truth, result.labels) > 0.9
    assert shares(result)[1] > 0


def test_rows_of_zeros_in_a_wide_view_are_absent_and_no_cluster():
    views, truth = planted(n=150, widths=(5, 40))
    padded = (views[1].data + 50) * (np.arange(150) >= 60)[:, None]
    assert nmi(truth, fit([views[0], view("padded", padded)]).labels) == 1


@pytest.mark.parametrize("as_view", [False, True])
def test_unrelated_categories_do_not_decide_the_clusters(as_view):
    rng, truth = np.random.default_rng(0), np.arange(1200) % 4
    numbers = 4.0 * np.eye(4)[truth] + rng.standard_normal((1200, 4))
    numbers[:, 0] = np.exp(numbers[:, 0] / 2)
    flags, levels = rng.integers(2, size=(1200, 2)), {"x": ["no", "yes"], "y": ["no", "yes"]}
    views = [view("all", np.hstack([numbers, flags]), columns=Columns([*"abcdxy"], levels))]
    if as_view:
        views = [
            view("n", numbers, columns=Columns([*"abcd"])),
            view("f", flags, columns=Columns([*"xy"], levels)),
        ]
    assert nmi(truth, fit(views, n_clusters=4).labels) > 0.85


def test_unconnected_groups_beyond_k_are_reported():
    truth = np.arange(15) % 3
    cliques = view("links", sp.csr_array((truth[:, None] == truth) - np.eye(15)), "graph")
    assert fit([cliques]).warnings == []
    assert "5, 5, 5" in fit([cliques], n_clusters=2).warnings[0]
