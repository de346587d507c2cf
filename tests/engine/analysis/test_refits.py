"""Stability and comparison, which both run a job's method again."""

import numpy as np
import pytest
import scipy.sparse as sp

from tests.engine.support import fit, planted, view
from viewfuse_engine.analysis import comparison, stability
from viewfuse_engine.datasets.dataset import Reference
from viewfuse_engine.errors import Cancelled
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.spec import FitSpec


def stable(views, method="concat-kmeans", k=3, monitor=None):
    labels = fit(views, method, k).labels
    return stability.stability(FitSpec(method=method, n_clusters=k), views, labels, 6, monitor or Monitor())


def compared(views, truth=None, method="concat-kmeans", **spec):
    labels, reference = fit(views, method, **spec).labels, None if truth is None else Reference(truth, [])
    found = comparison.compare(FitSpec(method=method, **spec), views, labels, reference, Monitor())
    return found, {(entry.kind, entry.view): entry for entry in found.alternatives}


def complementary(n=150):
    """Each view separates one of three groups from the rest."""
    rng, truth = np.random.default_rng(0), np.arange(n) % 3
    return [view(f"v{c}", rng.standard_normal((n, 5)) + 8 * (truth == c)[:, None]) for c in (0, 1)], truth


def test_a_real_cluster_is_stable_and_the_halves_of_a_cloud_are_not():
    data = np.random.default_rng(0).standard_normal((200, 30))
    data[:30] += 10
    found = stable([view("v", data)])
    assert (found.resamples, found.n_resampled) == (6, 160)
    assert [(c.size == 30, c.verdict == "stable") for c in found.clusters] == [(False, False)] * 2 + [
        (True, True)
    ]
    assert found.clusters[2].jaccard == 1 > found.ari


def test_stability_takes_graphs_absent_views_and_methods_that_find_their_own_k():
    views, truth = planted(n=120)
    links = view("g", sp.csr_array((truth[:, None] == truth) & ~np.eye(120, dtype=bool)), "graph")
    assert stable([links, view("b", views[1].data[:90])], "auto").ari == pytest.approx(1)
    assert stable(views, "mv-dbscan", None).ari > 0.8


def test_large_data_is_refitted_on_a_sample(monkeypatch):
    monkeypatch.setattr(stability, "MAX_SAMPLES", 400)
    monkeypatch.setattr(comparison, "MAX_SAMPLES", 400)
    views, truth = planted(n=2_000)
    assert (stable(views).n_resampled, stable(views).ari) == (400, pytest.approx(1))
    found, entries = compared(views, truth)
    assert (found.n_compared, entries["all", None].reference.nmi) == (400, pytest.approx(1))


def test_stability_can_be_cancelled():
    def cancel(monitor):
        if monitor.fraction:
            raise Cancelled

    with pytest.raises(Cancelled):
        stable(planted()[0], monitor=Monitor(cancel))


@pytest.mark.parametrize("labelled", [True, False])
def test_complementary_views_are_worth_fusing(labelled):
    views, truth = complementary()
    found, entries = compared(views, truth if labelled else None)
    assert found.judged_by == ("nmi" if labelled else "score")
    assert found.gain_over_best_view > 0.1
    assert found.gain_over_concatenation == pytest.approx(0, abs=1e-6)
    assert len(entries) == 6 and all(entry.seconds > 0 for entry in entries.values())
    assert entries["all", None].ari_with_job == pytest.approx(1)
    assert entries["without", "v0"].score == entries["alone", "v1"].score


def test_leaving_a_view_out_shows_whether_it_matters():
    views, truth = complementary()
    noise = view("noise", np.random.default_rng(1).standard_normal((150, 20)))
    _, entries = compared([*views, noise], truth, view_weights={"v0": 1, "v1": 1, "noise": 0.5})
    assert entries["without", "noise"].reference.nmi == pytest.approx(1)
    assert entries["without", "v0"].reference.nmi < 0.8
    assert entries["alone", "noise"].reference.nmi < 0.1


def test_auto_stands_in_by_name_for_a_method_that_needs_two_views():
    _, entries = compared(*planted(), method="cca")
    assert (entries["all", None].method, entries["alone", "v0"].method) == ("cca", "auto")


def test_a_view_that_lacks_samples_reports_its_coverage_or_its_reason():
    views, truth = planted()
    few = [view("half", views[1].data[:30]), view("two", views[1].data[:2])]
    _, entries = compared([views[0], *few], truth, method="auto")
    assert (entries["alone", "half"].coverage, entries["alone", "half"].reference.accuracy) == (0.5, 0.5)
    assert "3 clusters cannot be made" in entries["alone", "two"].error
    assert entries["concatenated", None].coverage == 1
