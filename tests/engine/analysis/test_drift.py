import numpy as np
import pytest
import scipy.sparse as sp

from tests.engine.support import view
from viewfuse_engine import stored
from viewfuse_engine.analysis import drift
from viewfuse_engine.datasets.view import Columns

COLUMNS = Columns(["spend", "plan", "joined", "active"], {"plan": ["free", "plus"]}, ["joined"])


def customers(n, seed):
    rng = np.random.default_rng(seed)
    cells = [
        rng.lognormal(3, 1, n),
        rng.random(n) < 0.3,
        rng.integers(19_000, 19_400, n),
        rng.random(n) < 0.97,
    ]
    terms = sp.csr_array(rng.random((n, 300)) < 1 / np.arange(2, 302))
    return [view("crm", np.column_stack(cells), columns=COLUMNS), view("text", terms)], rng.integers(
        3, size=n
    )


@pytest.fixture(scope="module")
def then(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    stored.save(drift.baseline(*customers(2_000, 0)), folder, "drift")
    return stored.load(folder, "drift")


@pytest.mark.parametrize("n", [1, 20, 60, 8_000])
def test_like_samples_raise_no_warning(then, n):
    assert [warning for seed in range(1, 11) for warning in drift.warnings(then, *customers(n, seed))] == []


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        (0, lambda cells: cells * 100, "'spend' is"),
        (
            0,
            lambda cells: np.where(np.arange(300) % 2, np.nan, cells),
            "missing in 0% of rows at the fit and 50%",
        ),
        (1, lambda cells: 1, "'plan' is '"),
        (2, lambda cells: cells + 365, " 2023-0"),
        (3, lambda cells: 0, "'active' is below 1 in"),
    ],
)
def test_a_shifted_column_is_named(then, column, change, words):
    views, labels = customers(300, 1)
    views[0].data[:, column] = change(views[0].data[:, column])
    (warning,) = drift.warnings(then, views, labels)
    assert warning.startswith("Drift in view 'crm'") and words in warning and ";" not in warning


def test_a_common_term_that_vanishes_is_named(then):
    views, labels = customers(300, 1)
    views[1].data.data[views[1].data.indices == 0] = 0
    (warning,) = drift.warnings(then, views, labels)
    assert warning.startswith("Drift in view 'text': '0' is")


def test_changed_cluster_shares_are_named(then):
    (warning,) = drift.warnings(then, customers(300, 1)[0], np.arange(300) % 2)
    assert "cluster 2 had 3" in warning and "has 0%" in warning
