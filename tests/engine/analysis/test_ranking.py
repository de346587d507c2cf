"""The parts of a sweep: its grid, its score and its consensus."""

import numpy as np
import pytest

from tests.engine.support import fit, planted, view
from viewfuse_engine.analysis.consensus import consensus
from viewfuse_engine.analysis.grid import SweepSpec, candidates
from viewfuse_engine.analysis.judge import Judge
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import neighbours


def test_the_grid_is_the_product_without_repeats():
    methods = [
        "auto",
        "auto",
        "mv-dbscan",
        {"method": "concat-kmeans", "params": {"n_init": [1, 2], "max_rows": 9_000}},
    ]
    found = candidates(SweepSpec(methods=methods, n_clusters=[3, 4], seeds=[0, 1, 1]))
    assert [spec.method for spec in found] == ["auto"] * 4 + ["mv-dbscan"] * 2 + ["concat-kmeans"] * 8
    assert found[4].n_clusters is None
    assert (found[-1].params, found[-1].n_clusters, found[-1].seed) == (
        {"n_init": 2, "max_rows": 9_000},
        4,
        1,
    )


@pytest.mark.parametrize(
    ("params", "code"),
    [
        ({name: list(range(1_000)) for name in "abcdef"}, "sweep_too_large"),
        ({"n_init": []}, "invalid_parameter"),
        ({"n_init": [1, -1]}, "invalid_parameter"),
        ({"n_innit": 1}, "invalid_parameter"),
        ({"n_init": [], **{name: list(range(1_000)) for name in "abcdef"}}, "invalid_parameter"),
    ],
)
def test_a_mistake_in_the_grid_refuses_it(params, code):
    with pytest.raises(InputError) as refusal:
        candidates(SweepSpec(methods=[{"method": "concat-kmeans", "params": params}]))
    assert refusal.value.code == code


@pytest.mark.parametrize(("n", "k", "widths"), [(60, 3, (5, 5)), (900, 2, (2, 2)), (700, 7, (5, 30))])
def test_the_planted_number_of_clusters_scores_best(n, k, widths):
    views, _ = planted(n, k, widths)
    judge = Judge.of(views, n, 10, Monitor())
    assert max(range(2, 11), key=lambda count: judge.score(fit(views, "concat-kmeans", count).labels)) == k


def test_no_trick_beats_the_true_clusters():
    views, truth = planted(n=300, spread=2)
    views.append(view("few", views[0].data[:50]))
    judge, rows = Judge.of(views, 300, 3, Monitor()), np.arange(300)
    central = (
        np.linalg.norm(views[0].data - [views[0].data[truth == c].mean(axis=0) for c in truth], axis=1) < 3
    )
    tricks = [0 * rows, 0 * rows - 1, rows, (rows == 0) * 1, (rows < 50) * 1, np.where(central, truth, -1)]
    assert max(map(judge.score, tricks)) < judge.score(truth) / 2
    assert judge.score(truth) == pytest.approx(judge.score(9 - 4 * truth))


def test_the_consensus_outvotes_the_errors_of_each():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [50, 30, 20])
    wrong = [np.arange(100) % 10 == j for j in range(4)]
    labellings = [rng.permutation(3)[(truth + errors) % 3] for errors in wrong]
    labellings[0][99] = labellings[1][98] = -1
    labels, confidence = consensus(labellings, Monitor())
    assert labels.tolist() == [*truth[:99], -1]
    assert confidence[wrong[0]].max() < confidence[5::10].min() <= 1


def test_candidates_share_their_preparation_and_neighbours(monkeypatch):
    searches, search = [], neighbours.among
    monkeypatch.setattr(neighbours, "among", lambda x, *rest: searches.append(x) or search(x, *rest))
    views, _ = planted(n=200)
    for spec in candidates(SweepSpec(methods=["coreg-spectral", "mse"], n_clusters=[3, 4], seeds=[0, 1])):
        fit(views, spec.method, spec.n_clusters, seed=spec.seed)
    assert len(searches) == len(views)
