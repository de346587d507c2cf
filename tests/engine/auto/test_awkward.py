"""Whatever the mix of tiny, empty, repeated and extreme views: finite answers, or a clear refusal."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.support import fit, planted, view
from viewfuse_engine.datasets.view import Columns, View
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import fusing

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

KINDS = ["normal", "repeated", "holed", "extreme", "constant", "table", "counts", "graph"]


def awkward(name, kind, rows, width, fill, rng):
    n = len(rows)
    data = rng.standard_normal((n, width))
    match kind:
        case "repeated":
            data = data[rng.integers(min(n, 3), size=n)]
        case "holed":
            data[rng.random(data.shape) >= fill] = np.nan
        case "extreme":
            return View(name, "features", data * 10.0 ** rng.integers(-200, 200, size=(n, 1)), rows)
        case "constant":
            data[:] = 7
        case "table":
            data[:, 0] = rng.integers(3, size=n)
            data[rng.random(data.shape) < 0.1] = np.nan
            return view(
                name, data, rows=rows, columns=Columns([f"c{j}" for j in range(width)], {"c0": [*"xyz"]})
            )
        case "counts":
            data = sp.csr_array(rng.poisson(fill, data.shape))
        case "graph":
            links = np.triu(rng.random((n, n)) < fill, 1)
            return view(name, sp.csr_array(links + links.T), "graph", rows)
    return view(name, data, rows=rows)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    n=st.sampled_from([2, 3, 5, 8, 20, 70]),
    k=st.sampled_from([2, 3, 8, None]),
    shapes=st.lists(
        st.tuples(
            st.sampled_from(KINDS),
            st.sampled_from([1, 2, 5, 120]),
            st.sampled_from([0, 0.03, 0.3, 1]),
            st.sampled_from([0.1, 0.6, 1]),
        ),
        min_size=1,
        max_size=4,
    ),
    seed=st.integers(0, 99),
)
def test_finite_or_refused(n, k, shapes, seed):
    rng, views = np.random.default_rng(seed), []
    for v, (kind, width, fill, covered) in enumerate(shapes):
        rows = np.union1d(np.flatnonzero(rng.random(n) < covered), [n - 1])
        views.append(awkward(f"v{v}", kind, rows, width, fill, rng))
    try:
        result = fit(views, n_clusters=k)
    except InputError as error:
        assert error.code in ("invalid_n_clusters", "constant_view", "no_variation")
        return
    labels = result.fit.labels
    assert set(labels) == set(range(labels.max() + 1))
    assert (
        k is None
        or labels.max() + 1 == k
        or any("clusters asked for have members" in w for w in result.warnings)
    )
    assert 0 <= result.fit.confidence.min() <= result.fit.confidence.max() <= 1
    assert result.fit.weights.values.sum() == pytest.approx(1)
    assert (result.model.predict(views, n, Monitor()).labels[result.samples] == labels).mean() >= 0.95


def test_identical_rows_share_a_label():
    rng = np.random.default_rng(0)
    kinds = rng.integers(5, size=400)
    views = [view("flags", rng.standard_normal((5, 3))[kinds])]
    for k in (2, 3, 5, 8):
        labels = fit(views, n_clusters=k).labels
        assert len(set(zip(kinds, labels, strict=True))) == 5
        assert labels.max() + 1 == min(k, 5)


def test_more_views_than_there_is_room_for(monkeypatch):
    monkeypatch.setattr(fusing, "MAX_WIDTH", 100)
    views, truth = planted(widths=(20,) * 12)
    result = fit(views)
    assert len(set(zip(truth, result.labels, strict=True))) == 3
    assert len(result.model.rule.slopes) <= 100
