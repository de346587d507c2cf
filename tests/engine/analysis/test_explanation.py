import json
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp
from scipy.stats import mannwhitneyu

from tests.engine.support import planted, view
from viewfuse_engine.analysis import explanation, scores
from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.view import Columns
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor


def explain(views, labels, described=None):
    ids = pa.array([f"s{i}" for i in range(len(labels))])
    return explanation.explain(Dataset(ids, views, described=described), views, np.asarray(labels), Monitor())


def test_each_view_is_credited_for_the_cluster_that_it_separates():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], 20)
    views = [
        view(name, rng.standard_normal((60, 5)) + 8 * (truth == c)[:, None])
        for name, c in (("a", 0), ("b", 2))
    ]
    found = explain(views, truth)
    assert found.support[0]["a"] == found.support[2]["b"] == pytest.approx(1)
    assert max(found.support[0]["b"], found.support[2]["a"], *found.support[1].values()) < 0.45
    # A view that cannot tell two clusters apart has no opinion between them.
    assert found.disagreement.count == 0


def test_numbers_categories_and_dates_keep_their_names_and_units():
    rng, truth = np.random.default_rng(0), np.arange(200) % 2
    spend = np.where(truth, 19.99, 500 + rng.random(200))
    spend[:20] = np.nan
    plan = np.where(truth, 2, np.arange(200) // 2 % 2)
    joined = np.where(truth, 19_723, 18_262)
    columns = Columns(["spend", "plan", "joined", "noise"], {"plan": ["free", "basic", "plus"]}, ["joined"])
    table = view("crm", np.column_stack([spend, plan, joined, rng.random(200)]), columns=columns)
    found = {trait.name: trait for trait in explain([table], truth).clusters[1].views["crm"].features}
    assert set(found) == {"spend", "plan", "joined"}
    assert (found["spend"].mean, found["spend"].median) == (19.99, 19.99)
    assert found["spend"].effect == pytest.approx(-1, abs=1e-4)
    assert found["spend"].others_mean == pytest.approx(np.nanmean(spend[truth == 0]))
    assert (found["plan"].level, found["plan"].share, found["plan"].others_share) == ("plus", 1, 0)
    assert (found["joined"].median, found["joined"].others_mean) == ("2024-01-01", "2020-01-01")


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_effect_is_cliffs_delta(form):
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    data = np.round(rng.standard_normal((300, 2)) + np.outer(truth == 0, [1, -1]))
    traits = explain([view("v", form(data))], truth).clusters[0].views["v"].features
    wins = mannwhitneyu(data[truth == 0], data[truth != 0]).statistic / (100 * 200)
    assert {t.name: t.effect for t in traits} == pytest.approx(
        dict(zip("01", 2 * wins - 1, strict=True)), abs=1e-4
    )


def test_terms_are_found_without_making_the_view_dense():
    n, width, rng = 1_000, 400_000, np.random.default_rng(0)
    truth = np.arange(n) % 2
    terms = np.column_stack([truth, rng.integers(2, width, (n, 10))])
    counts = sp.csr_array(
        (np.full(terms.size, 2), (np.repeat(np.arange(n), 11), terms.ravel())), shape=(n, width)
    )
    text = view("text", counts, columns=Columns(["refund", "login", *map(str, range(2, width))]))
    explain(*planted())  # loads the kernels, whose memory is not the point
    tracemalloc.start()
    traits = explain([text], truth).clusters[0].views["text"].features
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(t.name, t.share, t.others_share, t.mean) for t in traits] == [
        ("refund", 1, 0, 2),
        ("login", 0, 1, 0),
    ]
    assert peak < n * width * 4 / 10


def test_a_graph_gives_hubs_and_links_under_the_jobs_own_numbers():
    links = np.zeros((9, 9))
    for a, b in [(0, 1), (0, 2), (0, 3), (4, 5), (5, 6), (5, 7), (3, 4)]:
        links[a, b] = links[b, a] = 1
    found = explain([view("g", sp.csr_array(links), "graph")], [2, 2, 2, 2, 7, 7, 7, 7, -1])
    first = found.clusters[0].views["g"].links
    assert ([c.cluster for c in found.clusters], found.n_noise) == ([2, 7], 1)
    assert (first.hubs[0], first.mean_degree) == ("s0", 7 / 4)
    assert (first.internal_share, first.linked_clusters) == (pytest.approx(6 / 7), {7: pytest.approx(1 / 7)})


def test_a_sample_that_one_view_puts_elsewhere_is_named_and_is_not_typical():
    views, truth = planted()
    views[1].data[3] = views[1].data[1] + 0.01
    found = explain(views, truth)
    assert [(s.id, s.cluster, s.views) for s in found.disagreement.samples] == [("s3", 0, {"v1": 1})]
    for cluster in found.clusters:
        assert [truth[int(name[1:])] for name in cluster.typical] == [cluster.cluster] * 5
        assert "s3" not in cluster.typical


def test_described_columns_are_all_shown_but_noise_has_no_traits():
    views, truth = planted()
    noise = np.random.default_rng(0).standard_normal((60, 500))
    described = view("described", np.column_stack([noise[:, 0], truth]), columns=Columns(["age", "churn"]))
    cluster = explain([*views, view("noise", noise)], truth, described).clusters[2]
    assert [(t.name, t.type) for t in cluster.described] == [("churn", "number"), ("age", "number")]
    assert cluster.views["noise"].features == []


def test_on_a_sample_a_tiny_cluster_is_still_explained_and_means_are_exact(monkeypatch):
    monkeypatch.setattr(explanation, "SAMPLE", 200)
    truth = (np.arange(5_000) < 12).astype(int)
    data = np.random.default_rng(0).standard_normal((5_000, 2)) + 20 * truth[:, None]
    found = explain([view("v", data)], truth)
    assert found.n_examined <= 212
    assert found.support[1]["v"] == pytest.approx(1)
    trait = found.clusters[1].views["v"].features[0]
    assert trait.others_mean == pytest.approx(data[12:, int(trait.name)].mean(), abs=1e-6)


def test_a_cluster_without_a_view_has_no_support_in_it():
    views, truth = planted()
    rows = np.flatnonzero(truth != 1)
    profile = explain([views[0], view("b", views[1].data[rows], rows=rows)], truth).clusters[1].views["b"]
    assert (profile.n_present, profile.support, profile.features) == (0, None, [])


@pytest.mark.parametrize("seed", range(40))
def test_odd_small_inputs_give_finite_answers(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 14))
    views = []
    for name in "dsg":
        rows = np.arange(n) if name == "dsg"[seed % 3] else np.flatnonzero(rng.random(n) < 0.6)
        cells = rng.integers(0, 3, (len(rows), len(rows) if name == "g" else 3)) * (rng.random() < 0.8) * 1.0
        if name == "d":
            cells[rng.random(cells.shape) < 0.3] = np.nan
            columns = Columns(["x", "c", "day"], {"c": ["p", "q", "r"]}, ["day"])
            views.append(view(name, cells, rows=rows, columns=columns))
        else:
            cells = np.triu(cells, 1) + np.triu(cells, 1).T if name == "g" else cells
            views.append(view(name, sp.csr_array(cells), "graph" if name == "g" else "features", rows))
    views, labels = [v for v in views if len(v.rows)], rng.integers(-1, rng.integers(1, 6), n)
    found = explain(views, labels, views[0] if views[0].name == "d" else None)
    assert sum(cluster.size for cluster in found.clusters) + found.n_noise == n
    for report in (found, scores.label_free(views, labels, Monitor())):
        json.dumps(report.model_dump(), allow_nan=False)


def test_more_clusters_than_a_job_may_ask_for_are_refused():
    with pytest.raises(InputError, match="2,001 clusters"):
        explain(planted(n=2_001)[0], np.arange(2_001))
