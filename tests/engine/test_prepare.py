from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import scipy.sparse as sp

from tests.engine.support import view
from viewfuse_engine import stored
from viewfuse_engine.datasets.view import Columns, View
from viewfuse_engine.errors import InputError
from viewfuse_engine.prepare.prepared import RecipeName
from viewfuse_engine.prepare.recipes import prepare

RECIPES = get_args(RecipeName)
SCALED = [recipe for recipe in RECIPES if recipe not in ("counts", "none")]


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


def distances(prepared):
    rows = dense(prepared.data).astype(float)
    return np.linalg.norm(rows[:40, None] - rows[:40], axis=2)


def examples():
    rng = np.random.default_rng(0)
    links = sp.triu(sp.random_array((80, 80), density=0.1, rng=rng), 1)
    table = np.column_stack([rng.lognormal(0, 2, 80), rng.integers(3, size=80), rng.random(80), np.ones(80)])
    table[rng.random(table.shape) < 0.1] = np.nan
    columns = Columns(["spend", "plan", "age", "one"], {"plan": ["a", "b", "c"]})
    return {
        "narrow": view("v", rng.random((80, 5))),
        "wide": view("v", rng.random((80, 500))),
        "counts": view("v", sp.random_array((80, 300), density=0.02, rng=rng)),
        "graph": view("v", links + links.T, "graph"),
        "table": view("v", table, columns=columns),
        "constant": view("v", np.ones((80, 3))),
        "no cells": view("v", np.full((80, 3), np.nan)),
        "no counts": view("v", sp.csr_array((80, 30))),
        "no links": view("v", sp.csr_array((80, 80)), "graph"),
        "one row": view("v", rng.random((1, 70))),
    }


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("name", examples())
def test_a_saved_transform_gives_each_row_the_same_finite_values(name, recipe, tmp_path):
    given = examples()[name]
    prepared = prepare(given, recipe, 3)
    stored.save(prepared.transform, tmp_path, "t")
    transform = stored.load(tmp_path, "t")
    whole = dense(prepared.data)
    assert whole.dtype == np.float32
    assert np.isfinite(whole).all()
    assert len(transform.feature_names(given)) == whole.shape[1]
    assert transform.apply(given.data[:0]).shape == (0, whole.shape[1])
    np.testing.assert_allclose(dense(transform.apply(given.data[-1:])), whole[-1:], atol=1e-5)
    np.testing.assert_array_equal(dense(given.data), dense(examples()[name].data))


@pytest.mark.parametrize("recipe", ["embedded", "unit-variance"])
@pytest.mark.parametrize("name", ["narrow", "wide", "counts", "graph", "table"])
def test_total_variance_is_one(name, recipe):
    assert dense(prepare(examples()[name], recipe, 3).data).var(axis=0).sum() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("recipe", SCALED)
@pytest.mark.parametrize("name", ["narrow", "wide", "counts"])
@pytest.mark.parametrize("factor", [1e-30, 1000, 3e38])
def test_the_unit_of_a_view_does_not_matter(name, recipe, factor):
    given = examples()[name]
    scaled = replace(given, data=given.data * np.float32(factor))
    np.testing.assert_allclose(
        distances(prepare(scaled, recipe, 3)), distances(prepare(given, recipe, 3)), 1e-2
    )


@pytest.mark.parametrize("recipe", SCALED)
def test_the_unit_and_origin_of_a_named_column_do_not_matter(recipe):
    given = examples()["table"]
    changed = replace(given, data=given.data * [100, 1, 1e-3, 1] + [32, 0, 1.7e9 / 1e3, 0])
    np.testing.assert_allclose(
        distances(prepare(changed, recipe, 3)), distances(prepare(given, recipe, 3)), atol=1e-3
    )


def test_a_repeated_fact_counts_once():
    rng = np.random.default_rng(0)
    online, price = rng.random(4000) < 0.5, rng.random(4000)
    extras = [np.where(online, rng.integers(2, size=4000), 2) for _ in range(6)]
    names = ["online", *"abcdef", "dollars", "euros"]
    levels = {"online": ["no", "yes"]} | {name: ["no", "yes", "not online"] for name in "abcdef"}
    given = view("v", np.column_stack([online, *extras, price, 0.9 * price]), columns=Columns(names, levels))
    rows = prepare(given, "unit-variance", 3).data
    by_service = np.square(rows[online].mean(axis=0) - rows[~online].mean(axis=0)).sum() / 4
    assert by_service == pytest.approx(rows[:, :2].var(axis=0).sum(), rel=0.05)


@pytest.mark.parametrize("extreme", [1e9, -1e300])
def test_one_extreme_cell_does_not_flatten_its_column(extreme):
    data = np.random.default_rng(0).standard_normal((200, 2))
    data[0, 0] = extreme
    rows = prepare(View("v", "features", data, np.arange(200)), "z-scores", 3).data
    assert rows[1:, 0].std() > 0.5


def test_missing_cells_are_estimated_from_related_columns():
    rng = np.random.default_rng(0)
    whole = rng.standard_normal((300, 1)) + 0.1 * rng.standard_normal((300, 6))
    holes = rng.random(whole.shape) < 0.15
    filled = prepare(view("v", np.where(holes, np.nan, whole)), "z-scores", 3).data
    assert np.corrcoef(filled[holes], whole[holes])[0, 1] > 0.95


def test_constant_columns_are_named_and_left_out():
    given = examples()["table"]
    transform = prepare(given, "unit-variance", 3).transform
    assert transform.feature_names(given) == ["spend", "age", "plan=a", "plan=b", "plan=c"]
    assert "'one'" in transform.warnings[0]


def test_non_negative_holds_for_signed_data_and_new_rows():
    rng = np.random.default_rng(0)
    signed = rng.standard_normal((50, 4))
    for given in (view("v", signed), view("v", sp.csr_array(signed))):
        transform = prepare(given, "non-negative", 3).transform
        assert dense(transform.apply(given.data * 3)).min() >= 0
        assert np.square(dense(transform.apply(given.data))).sum(axis=1).mean() == pytest.approx(1)
        with pytest.raises(InputError, match="negative"):
            prepare(given, "counts", 3)


def test_stored_zeros_do_not_change_the_embedding():
    for name, convert in [("counts", dense), ("narrow", sp.csr_array)]:
        given = examples()[name]
        other = replace(given, data=convert(given.data))
        np.testing.assert_allclose(
            prepare(other, "embedded", 3).data, prepare(given, "embedded", 3).data, atol=1e-5
        )


def test_a_preparation_is_shared_unless_k_changes_it():
    given = examples()["wide"]
    assert prepare(given, "embedded", 3) is prepare(given, "graph", 5)
    assert prepare(given, "z-scores", 3) is prepare(given, "z-scores", 30)
    assert prepare(given, "embedded", 3) is not prepare(given, "embedded", 30)
