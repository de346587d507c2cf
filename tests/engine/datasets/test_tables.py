"""Ids, column types, splits, long tables and edge lists."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.engine.datasets import files as f

N = 30
NAMES = [f"{a}{b}" for a in "abcdef" for b in "vwxyz"]


def table(**columns):
    return f.csv([columns, *zip(*columns.values(), strict=True)])


def dropped(ingested):
    return {item.column: item.reason for item in ingested.summary.dropped}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", range(N)),
        ("customerID", range(5, N + 5)),
        ("account_no", range(1, N + 1)),
        ("who", NAMES),
        ("Unnamed: 0", range(0, 2 * N, 2)),
        ("zip", [f"{i:04}" for i in range(N)]),
    ],
)
def test_an_id_column_is_found_and_is_no_feature(name, values):
    ingested = f.upload({"t.csv": table(**{name: values}, x=np.arange(N) % 4)})
    assert ingested.dataset.ids.to_pylist() == list(map(str, values))
    assert (ingested.dataset.views[0].feature_names, ingested.summary.views[0].id_column) == (["x"], name)


def test_distinct_measurements_are_not_ids():
    ingested = f.upload({"t.csv": table(income=range(900, 900 + N), paid=[0.5] * N, lipid=range(N))})
    assert ingested.dataset.views[0].feature_names == ["income", "paid", "lipid"]


@pytest.mark.parametrize("save", ["to_csv", "to_parquet", "to_excel", "to_json"])
def test_what_pandas_saves_of_its_index(save):
    frame = pd.DataFrame({"x": [1.5, 2.5, 4.5], "y": [7, 9, 8]})
    filename = f"t.{save[3:].replace('excel', 'xlsx')}"
    for index in ([0, 1, 2], [4, 2, 9], ["ann", "bob", "cy"]):
        ingested = f.upload({filename: f.written(getattr(frame.set_axis(index), save))})
        assert f.records(ingested) == dict(zip(map(str, index), frame.to_dict("records"), strict=True))


def test_types_and_what_is_left_out_are_described():
    text = table(
        row=range(1, N + 1),
        id=NAMES,
        email=[f"{name}@example.org" for name in NAMES],
        order_id=range(500, 500 + N),
        store_id=[7, 8, 9] * 10,
        zip=["01234", "99999"] * 15,
        children=["0", "1", "2", "3+", ""] * 6,
        region=["NA", "EU", "APAC"] * 10,
        age=[-999, *range(20, 49)],
        fixed=[1] * N,
        blank=[""] * N,
    )
    ingested = f.upload({"t.csv": text}, views={"t": {"missing_values": ["-999"]}})
    assert [(c.name, c.type, c.n_levels, c.n_missing) for c in ingested.summary.views[0].columns] == [
        ("store_id", "category", 3, 0),
        ("zip", "category", 2, 0),
        ("children", "category", 4, 6),
        ("region", "category", 3, 0),
        ("age", "number", None, 1),
        ("fixed", "number", None, 0),
    ]
    assert set(dropped(ingested)) == {"row", "email", "order_id", "blank"}
    assert any("never vary: 'fixed'" in warning for warning in ingested.summary.warnings)


def test_typed_columns_of_parquet():
    columns = {
        "id": [2**60 + 1, 2**60 + 2],
        "price": pa.array([1, 2]).cast(pa.decimal128(22, 2)),
        "at": pa.array([0, 43_200], pa.timestamp("s", "Europe/Paris")),
        "address": [{"city": "Oslo"}, {"city": "Rome"}],
        "plan": pa.DictionaryArray.from_arrays([2, 1], ["unused", "a", "b"]),
    }
    assert f.records(f.upload({"t.parquet": f.parquet(columns)})) == {
        str(2**60 + 1): {"price": 1, "at": 0, "address.city": "Oslo", "plan": "b"},
        str(2**60 + 2): {"price": 2, "at": 0.5, "address.city": "Rome", "plan": "a"},
    }


def test_float64_is_kept_only_where_float32_would_lose_a_column():
    assert (
        f.upload({"v.npy": f.npy(np.array([[1e9, 1], [2e9, 1]]))}).dataset.views[0].data.dtype == np.float32
    )
    assert f.upload({"v.npy": f.npy(np.array([[1e9], [1e9 + 1]]))}).dataset.views[0].data[1, 0] == 1e9 + 1


def test_measurements_with_many_zeros_stay_dense():
    rng = np.random.default_rng(0)
    pixels = rng.integers(50, 256, (40, 64)) * (rng.random((40, 64)) < 0.2)
    assert not f.upload({"v.npy": f.npy(pixels)}).dataset.views[0].sparse
    assert f.upload({"v.npy": f.npy(pixels)}, views={"v": {"sparse": True}}).dataset.views[0].sparse


def test_one_table_splits_into_views():
    text = "id,spend_a,spend_b,age,plan,churn,spare\nx,1,2,30,a,yes,0\ny,3,4,40,b,no,0\n"
    ingested = f.upload(
        {"t.csv": text},
        views={"money": {"columns": ["spend_*"]}, "rest": {"columns": ["3:6"], "reference_column": "Churn"}},
        describe_columns=["plan"],
    )
    assert {name: view.feature_names for name, view in f.views(ingested).items()} == {
        "money": ["spend_a", "spend_b"],
        "rest": ["age"],
    }
    assert f.labels(ingested) == ["yes", "no"]
    assert f.records(ingested, view=ingested.dataset.described) == {"x": {"plan": "a"}, "y": {"plan": "b"}}
    assert dropped(ingested) == {"spare": "it is in no view"}


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"views": {"t": {"columns": ["spnd"]}}}, "unknown_column"),
        ({"views": {"typo": {"header": True}}}, "unknown_view"),
        ({"reference_column": "class"}, "unknown_column"),
        ({"describe_columns": ["class"]}, "unknown_column"),
        ({"population": "other"}, "unknown_view"),
        ({"views": {"t": {"ids": "ids.txt"}}}, "unknown_file"),
        ({"views": {"t": {"ids": [1, 2, 3]}}}, "wrong_length"),
        ({"views": {"t": {"exclude": ["*"]}}}, "no_features"),
    ],
)
def test_options_that_match_nothing_are_refused(options, code):
    with f.refused(code):
        f.upload({"t.csv": "spend,age\n1,2\n3,4\n"}, **options)


ORDERS = (
    "order_id,customer_id,item,amount,day,note\n"
    "1,a,tea,2,1970-01-03,came very late again\n"
    "2,b,jam,5,1970-01-02,all was well\n"
    "3,a,tea,4,1970-01-09,Late! Very poor\n"
    "4,a,jam,,1970-01-04,\n"
    "5,z,tea,1,1970-01-05,who is this\n"
)
PEOPLE = "customer_id,age\nb,40\na,30\nc,50\n"


@pytest.mark.parametrize(("rule", "tea"), [("sum", 6), ("mean", 3), ("min", 2), ("max", 4), ("count", 2)])
def test_pivot(rule, tea):
    pivot = {"column": "item", "value": "amount", "aggregate": rule}
    files = {"orders.csv": ORDERS, "people.csv": PEOPLE}
    ingested = f.upload(files, views={"orders": {"pivot": pivot}}, population="people")
    assert f.views(ingested)["orders"].sparse
    assert f.records(ingested, "orders") == {
        "b": {"jam": 1 if rule == "count" else 5},
        "a": {"tea": tea},
        "c": {},
    }
    assert ingested.summary.warnings == ["1 ids of 'orders' are not in 'people', and were left out."]


def test_aggregate_and_absent():
    files = {"people.csv": PEOPLE, "orders.csv": ORDERS}
    ingested = f.upload(files, views={"orders": {"aggregate": True}})
    assert f.records(ingested, "orders") == {
        "b": {"amount": 5, "day": 1},
        "a": {"amount": 6, "day": 8},
        "c": {"amount": 0},
        "z": {"amount": 1, "day": 4},
    }
    assert f.records(ingested, "orders.item")["a"] == {"jam": 1, "tea": 2}
    assert f.records(ingested, "orders.note")["a"] == {"again": 1, "came": 1, "late": 2, "poor": 1, "very": 2}
    asked = {"aggregate": {"amount": "mean"}, "columns": ["amount"], "absent": "unknown"}
    assert f.records(f.upload(files, views={"orders": asked}), "orders") == {
        "b": {"amount": 5},
        "a": {"amount": 3},
        "z": {"amount": 1},
    }


def test_a_repeated_id_is_refused_by_name():
    with f.refused("duplicate_id", "'a'", "row 2", "`pivot`", "`aggregate`", view="orders", row=4):
        f.upload({"people.csv": PEOPLE, "orders.csv": ORDERS})


def test_edges_count_once_in_whichever_direction_they_are_listed():
    text = "# FromNodeId\tToNodeId\n10\t2\n2\t10\n2\t3\n3\t3\n"
    assert f.records(f.upload({"g.txt": text})) == {"2": {"3": 1, "10": 1}, "3": {"2": 1}, "10": {"2": 1}}
    names = f.upload({"g.txt": "ann bob\nbob cy\ncy ann\n"}, views={"g": {"kind": "graph"}})
    assert f.records(names)["ann"] == {"bob": 1, "cy": 1}
    pairs = f.upload({"g.npy": f.npy(np.array([[0, 1], [1, 2], [2, 3]]))}, views={"g": {"kind": "graph"}})
    assert f.records(pairs)["1"] == {"0": 1, "2": 1}


def test_a_layer_or_time_column_makes_a_view_a_layer():
    layers = f.upload({"g.csv": "source,target,layer\na,b,work\nb,c,lunch\na,c,lunch\n"})
    assert f.records(layers, "g.work") == {"a": {"b": 1}, "b": {"a": 1}, "c": {}}
    assert list(f.views(layers)) == ["g.lunch", "g.work"]
    text = "from,to,time\na,b,2024-01-05\nb,c,2024-01-20 08:00\na,c,2024-02-01\n"
    months = f.upload({"g.csv": text}, views={"g": {"period": "month", "absent": "unknown"}})
    assert {view.name: view.n_present for view in months.summary.views} == {"g.2024-01": 3, "g.2024-02": 2}


def test_a_negative_edge_is_refused_by_name():
    with f.refused("negative_weight", "-2", row=3, column="weight", view="g"):
        f.upload({"g.csv": "source,target,weight\na,b,1\nb,c,-2\n"})


def test_edges_with_further_columns_need_a_kind():
    calls = {"g.csv": "source,target,note,cell\na,b,x,p\nb,c,y,q\nc,d,x,p\n"}
    with f.refused("ambiguous_table", "'note'", "`kind`"):
        f.upload(calls)
    assert f.records(f.upload(calls, views={"g": {"kind": "graph"}}))["b"] == {"a": 1, "c": 1}
    assert len(f.records(f.upload(calls, views={"g": {"kind": "features"}}))) == 3
    stays = "from,to,price\n2024-01-01,2024-01-05,3\n2024-01-05,2024-01-09,4\n"
    assert f.upload({"stays.csv": stays}).dataset.views[0].kind == "features"


@pytest.mark.parametrize("edges", [[["a", "b"], ["b", "c"]], [["a", "b", 1], ["b", "c", 1], ["d", "c", 1]]])
def test_as_many_edges_as_columns_are_no_matrix(edges):
    posted = f.post({"views": {"g": {"kind": "graph", "data": edges}}})
    uploaded = f.upload({"g.csv": f.csv(edges)}, views={"g": {"kind": "graph", "header": False}})
    assert f.records(posted)["b"] == f.records(uploaded)["b"] == {"a": 1, "c": 1}


def test_the_manuals_json_body_is_read():
    page = (Path(__file__).parents[3] / "docs" / "data.md").read_text()
    found = f.post(page.split("```json")[1].split("```")[0].encode())
    assert f.records(found, "usage") == {"a": {"0": 1.5, "1": 2}, "c": {"0": 3}}
    assert f.records(found, "calls")["b"] == {"a": 1, "c": 1}
    links = np.ones((4, 4))
    links[2, 1] = -1
    with f.refused("negative_weight", row=3, column="1", view="g"):
        f.upload({"g.npy": f.npy(links)}, views={"g": {"kind": "graph"}})


def test_a_graphs_matrix_with_named_rows_and_columns():
    ingested = f.upload({"g.csv": ",c,a,b\na,0,9,1\nb,2,1,9\nc,9,0,2\n"}, views={"g": {"kind": "graph"}})
    assert f.records(ingested) == {"a": {"b": 1}, "b": {"a": 1, "c": 2}, "c": {"b": 2}}


def test_distances_are_not_taken_for_links():
    points = np.arange(10.0)
    with f.refused("ambiguous_matrix", "`kind`"):
        f.upload({"d.npy": f.npy(np.abs(points[:, None] - points))})


def test_the_json_body():
    ingested = f.post(
        {
            "name": "demo",
            "ids": [7, "008", "x"],
            "reference": ["u", "v", None],
            "views": {
                "a": [[1, 2], None, [3, None]],
                "b": [{"plan": "p"}, {"plan": "q"}, {"plan": "p"}],
                "c": {"data": [[1, "s"], [2, "t"]], "columns": ["n", "kind"], "ids": ["x", "7"]},
                "g": {"data": [["x", "7"], ["7", "008"], ["x", "008"]], "kind": "graph"},
            },
        }
    )
    assert (ingested.options.name, f.labels(ingested)) == ("demo", ["u", "v", None])
    assert f.records(ingested, "a") == {"7": {"0": 1, "1": 2}, "x": {"0": 3}}
    assert f.records(ingested, "b")["008"] == {"plan": "q"}
    assert f.records(ingested, "c") == {"7": {"n": 2, "kind": "t"}, "x": {"n": 1, "kind": "s"}}
    assert f.records(ingested, "g")["x"] == {"7": 1, "008": 1}


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b'{"views": {"a": [[1, 2]', "malformed_json"),
        (b"[" * 100_000, "malformed_json"),
        (b"\xff\xfe\xfd", "unreadable_file"),
        ({"views": {"a": [[1]]}, "ids": ["\ud800"]}, "malformed_json"),
        ([1], "invalid_options"),
        ({"views": {"a": 5}}, "invalid_options"),
        ({"views": {"a": [[1]]}, "colour": 1}, "invalid_options"),
        ({"views": {"a": [[1]]}, "ids": "ids.txt"}, "invalid_options"),
        ({"views": {"a": []}}, "empty_file"),
        ({"views": {"a": [[1, 2], [3]]}}, "malformed_row"),
        ({"views": {"a": [[1], {"x": 1}]}}, "malformed_row"),
        ({"views": {"a": [[1], [2], ["x"]]}}, "not_a_number"),
        ({"views": {"a": [{"x": json.loads("[" * 50 + "]" * 50)}]}}, "malformed_json"),
        ({"views": {"a": [[1], [2]]}, "ids": ["s", "s"]}, "duplicate_id"),
    ],
)
def test_a_faulty_json_body(body, code):
    with f.refused(code):
        f.post(body)


def test_a_first_edge_is_not_taken_for_a_header():
    graph = {"g": {"kind": "graph"}}
    assert f.upload({"g.csv": "u1,u2\nu3,u4\n" + "u5,u6\n" * 3}, views=graph).summary.n_samples == 6
    assert f.upload({"g.csv": "left,right\nu3,u4\n" + "u5,u6\n" * 3}, views=graph).summary.n_samples == 4
    with f.refused("ambiguous_header", "`header`"):
        f.upload({"g.csv": "ann,bob\ncy,dan\neve,dan\n"}, views=graph)
