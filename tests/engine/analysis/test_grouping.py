import numpy as np
import pytest
import scipy.sparse as sp

from tests.engine.support import view
from viewfuse_engine.analysis.grouping import group_columns
from viewfuse_engine.datasets.view import Columns
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor


def groups(table, count=None):
    return sorted(group.tolist() for group in group_columns(table, count, Monitor()))


def expected(source):
    return sorted(np.flatnonzero(source == group).tolist() for group in np.unique(source))


@pytest.mark.parametrize("widths", [(2, 2), (4, 9, 5), (30, 6, 12, 6, 20), (500, 300, 200)])
@pytest.mark.parametrize("told", [False, True])
def test_related_columns_come_together_whatever_their_sign_and_unit(widths, told):
    rng = np.random.default_rng(0)
    source = rng.permutation(np.repeat(np.arange(len(widths)), widths))
    data = rng.standard_normal((300, len(widths)))[:, source] + 0.7 * rng.standard_normal((300, len(source)))
    data *= rng.choice([-1_000, -1, 0.01, 5], len(source))
    data[rng.random(data.shape) < 0.05] = np.nan
    assert groups(view("wide", data), len(widths) if told else None) == expected(source)


def test_a_category_joins_the_numbers_that_it_goes_with_and_a_constant_is_kept():
    rng = np.random.default_rng(0)
    region, age = rng.integers(4, size=400), rng.standard_normal(400)
    noisy = [column + 0.3 * rng.standard_normal(400) for column in (age, age, age, region % 2, region % 2)]
    columns = Columns(["a", "b", "c", "d", "e", "region", "one"], {"region": list("NESW")})
    table = view("wide", np.column_stack([*noisy, region, np.ones(400)]), columns=columns)
    found = groups(table)
    assert [[j for j in group if j != 6] for group in found] == [[0, 1, 2], [3, 4, 5]]
    assert sum(map(len, found)) == 7
    assert table.cut("part", np.array([3, 5])).columns == Columns(["d", "region"], {"region": list("NESW")})


def test_a_sparse_view_is_grouped_and_stays_sparse():
    rng = np.random.default_rng(0)
    source, topic = np.arange(600) % 3, np.arange(900) % 3
    table = view(
        "terms", sp.csr_array(rng.random((900, 600)) < np.where(topic[:, None] == source, 0.15, 0.002))
    )
    assert groups(table) == expected(source)
    assert table.cut("part", np.arange(5)).sparse


def test_too_few_columns_are_refused():
    with pytest.raises(InputError, match="1 columns that vary"):
        groups(view("wide", np.column_stack([np.arange(30), np.ones(30)])))
