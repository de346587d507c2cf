"""Which row of which file is which sample."""

import numpy as np
import pytest
import scipy.sparse as sp

from tests.engine.datasets import files as f
from viewfuse_engine.datasets import samples

RNG = np.random.default_rng(0)
A, B = RNG.random((12, 3)).round(3), RNG.random((12, 5)).round(3)
IDS = [f"s{i}" for i in range(12)]
Y = np.arange(12) % 3 + 1


def keyed(ids, matrix, head="id", prefix="x"):
    names = [f"{prefix}{j}" for j in range(matrix.shape[1])] if isinstance(prefix, str) else prefix
    return f.csv([[head, *names], *([key, *row] for key, row in zip(ids, matrix.tolist(), strict=True))])


def assert_holds(ingested, *matrices):
    assert [view.data.shape for view in ingested.dataset.views] == [matrix.shape for matrix in matrices]
    for view, matrix in zip(ingested.dataset.views, matrices, strict=True):
        np.testing.assert_array_equal(f.dense(view), matrix.astype(np.float32))


def test_views_in_other_orders_and_with_other_coverage_join_by_id():
    ingested = f.upload({"a.csv": keyed(IDS[:10], A[:10]), "b.csv": keyed(IDS[:3:-1], B[:3:-1], "Sample ID")})
    assert ingested.dataset.ids.to_pylist() == [*IDS[:10], "s11", "s10"]
    assert [view.coverage for view in ingested.summary.views] == [10 / 12, 8 / 12]
    assert {key: list(row.values()) for key, row in f.records(ingested, "b").items()} == dict(
        zip(IDS[4:], B[4:].tolist(), strict=True)
    )


def test_a_graph_is_reordered_with_its_ids():
    links = np.array([[0, 1, 0], [1, 0, 2], [0, 2, 0]])
    views = {
        "a": {"ids": ["z", "x", "w", "y"]},
        "g": {"kind": "graph", "ids": ["x", "y", "z"], "absent": "zero"},
    }
    ingested = f.upload({"a.npy": f.npy(A[:4]), "g.npz": f.sparse_npz(links)}, views=views)
    assert f.records(ingested, "g") == {"z": {"y": 2}, "x": {"y": 1}, "w": {}, "y": {"x": 1, "z": 2}}


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        (
            {"a.csv": keyed(IDS[:6], A[:6]), "b.csv": keyed(IDS[6:], A[6:])},
            "no_shared_ids",
            ["'s6'", "one name"],
        ),
        ({"a.csv": keyed(IDS, A), "b.csv": keyed(map(str.upper, IDS), B)}, "no_shared_ids", ["case"]),
        (
            {"a.csv": keyed([f"{i:02}" for i in range(12)], A), "b.csv": keyed(range(12), B)},
            "id_spelling",
            ["'00'", "leading zeros"],
        ),
        ({"a.npy": f.npy(A), "b.npy": f.npy(A[:9])}, "length_mismatch", ["12 rows", "has 9"]),
        ({"a.npy": f.npy(A), "b.npy": f.npy(B[:11])}, "length_mismatch", ["`header`"]),
        ({"a.csv": keyed(range(12), A, ""), "b.csv": keyed(range(9), B[:9], "")}, "length_mismatch", []),
        ({"a.csv": keyed(range(1, 10), A[:9]), "b.npy": f.npy(B)}, "missing_id", ["`ids`"]),
        ({"a.csv": keyed(range(11, -1, -1), A), "b.npy": f.npy(B)}, "missing_id", ["`ids`"]),
        ({"a.csv": keyed(["", *IDS[1:]], A)}, "missing_id", ["row 2"]),
        ({"a.csv": "x,y\n1,u\n2,v\n", "b.csv": "z,y\n1,v\n2,u\n"}, "conflicting_labels", ["'0'"]),
    ],
)
def test_a_join_that_would_be_a_guess_is_refused(files, code, words):
    with f.refused(code, *words):
        f.upload(files, reference_column="y" if code == "conflicting_labels" else None)


def test_rows_with_no_ids_beside_views_with_them():
    beside_table = f.upload({"a.csv": keyed(IDS, A), "b.npy": f.npy(B)})
    assert beside_table.dataset.ids.to_pylist() == IDS
    assert "order of 'a'" in beside_table.summary.warnings[0]
    beside_edges = f.upload({"b.npy": f.npy(B), "g.csv": "source,target\n0,11\n11,4\n"})
    assert f.views(beside_edges)["g"].rows.tolist() == [0, 4, 11]
    shuffled = f.upload({"a.csv": keyed(range(12), A, ""), "b.csv": keyed(range(11, -1, -1), B[::-1], "")})
    assert_holds(shuffled, A, B)


def test_an_empty_row_keeps_its_place_where_the_lengths_say_so():
    kept = f.upload({"a.csv": "x,y\n1,2\n,\n5,6\n", "b.csv": "z,w\n1,2\n3,4\n,\n"})
    assert [view.rows.tolist() for view in kept.dataset.views] == [[0, 2], [0, 1]]
    spacer = f.upload({"a.csv": "x,y\n1,2\n,\n5,6\n", "b.csv": "z,w\n1,2\n3,4\n"})
    assert [view.rows.tolist() for view in spacer.dataset.views] == [[0, 1], [0, 1]]
    assert f.upload({"a.csv": "x,y\n1,2\n,\n5,6\n"}).dataset.ids.to_pylist() == ["0", "2"]


GENES, PROTEINS = ["TP53", "MYC", "EGFR"], ["p1", "p2", "p3", "p4", "p5"]


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": keyed(IDS, A), "b.csv": keyed(PROTEINS, B.T[:, ::-1], "", IDS[::-1])},
        {"a.tsv": keyed(GENES, A.T, "gene", IDS), "b.csv": keyed(PROTEINS, B.T, "protein", IDS)},
        {"a.csv": keyed(GENES, A.T, "", IDS), "b.csv": keyed(PROTEINS, B.T, "", IDS)},
        {"a.npy": f.npy(A), "b.npy": f.npy(B.T)},
        {"a.csv": f.csv(A.T.tolist()), "b.npy": f.npy(B.T), "labels.txt": f.csv(Y[:, None])},
        {"m.mat": f.mat(data=[A.T, B.T])},
    ],
)
def test_views_stored_a_column_a_sample_are_turned(files):
    ingested = f.upload(files)
    assert_holds(ingested, A, B)
    assert any("transposed" in note for note in ingested.summary.views[1].read_as)


def test_a_single_table_is_turned_only_when_asked():
    files = {"a.csv": keyed(GENES, A.T, "gene", IDS)}
    assert "`transpose`" in f.upload(files).summary.warnings[0]
    turned = f.upload(files, views={"a": {"transpose": True}})
    assert f.records(turned)["s1"] == dict(zip(GENES, A[1], strict=True))


@pytest.mark.parametrize("save", [f.mat, f.mat73])
def test_matlab_collections(save):
    gaps = A.T.copy()
    gaps[:, 4] = np.nan
    extras = {"MissingStatus": np.ones((12, 2)), "index": [np.arange(11.0), np.arange(12.0)], "title": "demo"}
    ingested = f.upload({"m.mat": save(data=[gaps, A.T], truelabel=[Y, Y], view_names=["u", "v"], **extras)})
    assert [(view.name, view.n_present, view.n_features) for view in ingested.summary.views] == [
        ("u", 11, 3),
        ("v", 12, 3),
    ]
    assert f.labels(ingested) == list(map(str, Y))
    free = f.upload({"m.mat": save(left=A, right=sp.csc_array(B), gnd=np.eye(3)[Y - 1])})
    assert (list(f.views(free)), f.labels(free)) == (["left", "right"], list(map(str, Y - 1)))


def test_workbooks_and_containers_hold_many_views():
    book = f.xlsx(
        Notes=[["Made in March"], ["by us"]],
        a=A.tolist(),
        b=[[], [None, "Title"], [None, *"vwxyz"], *([None, *row] for row in B.tolist())],
    )
    assert_holds(f.upload({"book.xlsx": book}), A, B)
    assert_holds(f.upload({"book.xlsx": book}, ignore=["b"]), A)
    arrays = f.upload({"d.npz": f.npz(a=A, b=B, y=Y, ids=np.array(IDS))})
    assert (arrays.dataset.ids.to_pylist(), f.labels(arrays)) == (IDS, list(map(str, Y)))
    cells = f.upload({"d.h5mu": f.h5mu(adt=(A, IDS), rna=(B[:4:-1], IDS[:4:-1]))})
    assert_holds(cells, A, B[5:])


def test_anndata_annotations_are_labels_or_described_only_when_named():
    content = f.h5ad(A, IDS, GENES, kind=list("uvw" * 4), batch=list("12" * 6))
    assert f.upload({"d.h5ad": content}).dataset.reference is None
    ingested = f.upload(
        {"d.h5ad": content}, views={"d": {"reference_column": "kind", "describe_columns": ["batch"]}}
    )
    assert (f.labels(ingested), ingested.dataset.described.feature_names) == (list("uvw" * 4), ["batch"])
    assert ingested.dataset.views[0].feature_names == GENES


def test_side_files():
    counts, ids = f.mtx(sp.coo_array(A.T)), "".join(f"{i:03}\n" for i in range(12))
    asked = f.upload(
        {"news.mtx": counts, "news.list": ids, "topics.csv": "id,topic\n003,sport\n001,arts\n"},
        views={"news": {"transpose": True, "ids": "news.list"}},
        reference="topics",
    )
    assert f.labels(asked)[:4] == [None, "arts", None, "sport"]
    members = {
        "d/news.mtx": counts,
        "d/news.docs": ids,
        "d/news.terms": "a\nb\nc\n",
        "d/README.txt": "Hello, you",
    }
    tenx = {"matrix.mtx.gz": f.gzipped(counts), "barcodes.tsv": ids, "features.tsv": "a\tA\nb\tB\nc\tC\n"}
    for found in (f.upload({"d.zip": f.zipped(members)}), f.upload(tenx)):
        assert f.records(found)["001"] == dict(zip("abc", A[1], strict=True))


def test_parts_with_one_name_stack():
    parts = [
        ("t", "jan.csv", "id,x,y\na,1,2\n"),
        ("t", "feb.parquet", f.parquet({"y": [4], "id": ["b"], "x": [3.5]})),
    ]
    assert f.records(f.upload(parts)) == {"a": {"x": 1, "y": 2}, "b": {"x": 3.5, "y": 4}}
    assert_holds(f.upload({"part-0.npy": f.npy(A[:5]), "part-1.npy": f.npy(A[5:])}), A)
    with f.refused("duplicate_id", "jan.csv", file="mar.csv", row=3):
        f.upload([*parts, ("t", "mar.csv", "id,x,y\nc,1,2\na,1,2\n")])
    with f.refused("parts_differ", "'z'", file="mar.csv"):
        f.upload([*parts, ("t", "mar.csv", "id,x,z\nc,1,2\n")])


@pytest.mark.parametrize(
    ("heads", "ids"), [(("who", "person"), ["ann", "bob", "cy"]), (("cust", "cust"), [11, 12, 13])]
)
def test_first_columns_with_the_same_values_are_ids_whatever_their_names(heads, ids):
    files = {"a.csv": keyed(ids, A[:3], heads[0]), "b.csv": keyed(ids[::-1], B[2::-1], heads[1], "y")}
    assert_holds(f.upload(files), A[:3], B[:3])


def test_a_list_of_ids_may_be_the_population():
    ingested = f.upload({"a.csv": keyed(IDS, A), "chosen.csv": "id\ns3\ns1\n"}, population="chosen")
    assert_holds(ingested, A[[3, 1]])


def test_labels_in_the_last_column_of_every_view():
    files = {"a.npy": f.npy(np.c_[A, Y]), "b.csv": f.csv(np.c_[B, Y].tolist())}
    assert "`reference_column`" in f.upload(files).summary.warnings[0]
    ingested = f.upload(files, reference_column=-1)
    assert_holds(ingested, A, B)
    assert f.labels(ingested) == list(map(str, Y))


def test_many_ids_are_checked_for_repeats_too(monkeypatch):
    monkeypatch.setattr(samples, "MANY_IDS", 0)
    assert f.upload({"a.csv": keyed(IDS, A), "b.csv": keyed(IDS, B)}).dataset.ids.to_pylist() == IDS
    with f.refused("duplicate_id", "'s3'", row=13):
        f.upload({"a.csv": keyed([*IDS[:11], "s3"], A)})
