"""New samples are read as the fit's were, and get its columns."""

import numpy as np
import pytest

from tests.engine.datasets import files as f
from viewfuse_engine import stored
from viewfuse_engine.datasets.conform import conform

PEOPLE = (
    "id;spend;plan;zip;joined;note;churn\n"
    "a;1.000,5;basic;01;13/01/1970;the box came late;yes\n"
    "b;2,5;plus;02;02/01/1970;great tea and jam;no\n"
    "c;3;gold;02;03/01/1970;the tea came broken;no\n"
)
ORDERS = "id,item,amount\na,tea,2\na,jam,3\nb,tea,1\n"
LINKS = "source,target\na,b\nb,c\n"
OPTIONS = {
    "reference_column": "churn",
    "views": {
        "money": {"source": "people", "columns": ["spend", "joined"]},
        "profile": {"source": "people", "columns": ["plan", "zip", "note"]},
        "orders": {"pivot": {"column": "item", "value": "amount"}},
    },
}
FILES = {"people.csv": PEOPLE, "orders.csv": ORDERS, "links.csv": LINKS}
ROW = {
    "note": "Late tea, late parcel",
    "zip": 2,
    "plan": "plus",
    "joined": "01/02/1970",
    "Spend": 7,
    "id": "n",
}


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    ingested, folder = f.upload(FILES, **OPTIONS), tmp_path_factory.mktemp("schema")
    stored.save(ingested.schema, folder, "schema")
    return type(ingested)(ingested.dataset, ingested.summary, ingested.options, stored.load(folder, "schema"))


def conformed(fit, new, names=None):
    nodes = {view.name: fit.dataset.ids.take(view.rows) for view in fit.dataset.views if view.kind == "graph"}
    views, notes = conform(new.dataset, fit.schema, names or list(f.views(fit)), nodes)
    for view in views:
        own = f.views(fit)[view.name]
        assert (view.columns, view.sparse, view.data.shape[1]) == (own.columns, own.sparse, own.data.shape[1])
    return {view.name: f.dense(view).tolist() for view in views}, " ".join(notes)


def test_the_fits_own_files_give_its_own_views(fit):
    expected = {name: f.dense(view).tolist() for name, view in f.views(fit).items()}
    assert conformed(fit, f.upload(FILES, schema=fit.schema)) == (expected, "")
    assert conformed(fit, f.upload(FILES, schema=fit.schema, **OPTIONS)) == (expected, "")
    assert conformed(fit, fit) == (expected, "")


def test_one_record_is_read_with_the_types_splits_and_pivots_of_the_fit(fit):
    orders = [{"id": "n", "item": item, "amount": 2} for item in ("tea", "tea", "cake")]
    views, notes = conformed(fit, f.post({"views": {"people": [ROW], "orders": orders}}, schema=fit.schema))
    terms = f.views(fit)["profile.note"].feature_names
    assert views == {
        "money": [[7, 31]],
        "profile": [[2, 1]],
        "profile.note": [[{"late": 2, "tea": 1}.get(term, 0) for term in terms]],
        "orders": [[0, 4]],
        "links": [],
    }
    assert all(word in notes for word in ("'parcel'", "'cake'", "'links' was not given"))


@pytest.mark.parametrize(
    "send",
    [
        lambda schema: f.post({"views": {"money": [{"joined": "1970-02-01", "spend": 1234}]}}, schema=schema),
        lambda schema: f.post({"views": {"money": [[1234, "01/02/1970"]]}}, schema=schema),
        lambda schema: f.post(
            {"views": {"people": [["n", 1234, "x", "1", "1.2.1970", "", ""]]}}, schema=schema
        ),
        lambda schema: f.upload({"people.csv": "spend;joined\n1.234;01/02/1970\n"}, schema=schema),
        lambda schema: f.upload(
            {"march.csv": "note,zip,plan,joined,spend\n,,,01/02/1970,1234\n"}, schema=schema
        ),
    ],
)
def test_the_ways_to_send_a_row(fit, send):
    assert conformed(fit, send(fit.schema), ["money"])[0] == {"money": [[1234, 31]]}


def test_a_new_category_is_a_missing_cell(fit):
    views, notes = conformed(fit, f.post({"views": {"people": [ROW | {"plan": "new"}]}}, schema=fit.schema))
    np.testing.assert_array_equal(views["profile"], [[np.nan, 1]])
    assert "'plan' has new values, taken as missing: 'new'" in notes


def test_what_cannot_be_placed_is_refused(fit):
    partial = f.post({"views": {"people": [{"spend": 1, "plan": "gold", "zip": "01"}]}}, schema=fit.schema)
    assert conformed(fit, partial, ["profile"])[0] == {"profile": [[1, 0]]}
    with f.refused("missing_column", view="money", column="joined"):
        conformed(fit, partial)
    with f.refused("not_a_number", column="spend", row=1):
        f.post({"views": {"people": [ROW | {"Spend": "lots"}]}}, schema=fit.schema)
    with f.refused("unknown_view", "'people'"):
        f.post({"views": {"peple": [{"spend": 1}]}}, schema=fit.schema)
    with f.refused("missing_column"):
        f.post({"views": {"people": [{"other": 1}]}}, schema=fit.schema)


@pytest.mark.parametrize("population", [None, "people"])
def test_a_new_nodes_links_go_to_the_nodes_of_the_fit(fit, population):
    body = {
        "views": {"people": [ROW], "links": [["n", "c"], ["m", "n"], ["a", "n"]]},
        "population": population,
    }
    views, notes = conformed(fit, f.post(body, schema=fit.schema), ["links"])
    assert views["links"][0] == [1, 0, 1]
    assert len(views["links"]) == (1 if population else 4)
    assert "were not in the fit" in notes


def test_a_dataset_that_was_uploaded_by_itself(fit):
    text = "id,joined,zip,plan,spend,note\nm,1970-01-02,2,,5,tea\nn,1970-01-03,1,,6,tea\n"
    views, _ = conformed(fit, f.upload({"april.csv": text}))
    assert views["money"] == [[5, 1], [6, 2]]
    np.testing.assert_array_equal(views["profile"], [[np.nan, 1], [np.nan, 0]])
    assert [sum(row) for row in views["profile.note"]] == [1, 1]


def test_unnamed_columns_match_by_position():
    rng = np.random.default_rng(0)
    a, counts, links = rng.random((12, 3)), rng.poisson(0.1, (12, 40)), np.eye(12, k=1) + np.eye(12, k=-1)
    fit = f.upload({"m.mat": f.mat(a=a.T, counts=counts, g=links)})
    body = {"views": {"a": [[1, 2, 3]], "counts": [[1] * 40], "g": [[1] + [0] * 11]}}
    assert conformed(fit, f.post(body, schema=fit.schema))[0] == body["views"]
    again = f.upload({"a.npy": f.npy(a.T[:, :5])}, schema=fit.schema)
    assert conformed(fit, again)[0]["a"] == a[:5].astype(np.float32).tolist()
    three = f.post({"views": {"a": a[:3].tolist()}}, schema=fit.schema)
    assert conformed(fit, three)[0]["a"] == a[:3].astype(np.float32).tolist()
    with f.refused("wrong_width", "2 columns", view="a"):
        conformed(fit, f.post({"views": {"a": [[1, 2]]}}, schema=fit.schema))
    with f.refused("wrong_width", "12 nodes", view="g"):
        conformed(fit, f.post({"views": {"g": [[0, 1], [1, 0]]}}, schema=fit.schema))
