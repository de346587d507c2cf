"""The same data gives the same view from every format."""

import datetime
import json

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.datasets import files as f
from viewfuse_engine.datasets.dataset import Dataset

seeded = settings(max_examples=6, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32 - 1)


def named(matrix):
    return {f"c{j}": column for j, column in enumerate(matrix.T)}


def numbered(matrix):
    return map(str, range(len(matrix)))


MATRIX_FORMATS = {
    "v.csv": lambda m: f.csv(m.tolist()),
    "v.tsv.gz": lambda m: f.gzipped(f.csv([named(m), *m.tolist()], "\t")),
    "v.txt": lambda m: "".join("".join(f"{x:16.6f}" for x in row) + "\n" for row in m),
    "v.parquet": lambda m: f.parquet(named(m)),
    "v.arrow": lambda m: f.arrow(named(m)),
    "v.arrows": lambda m: f.arrow(named(m), pa.ipc.new_stream, "lz4"),
    "v.feather": lambda m: f.arrow({"embedding": m.tolist()}, compression=None),
    "v.xlsx": lambda m: f.xlsx(Sheet1=m.tolist()),
    "v.npy": f.npy,
    "fortran.npy": lambda m: f.npy(np.asfortranarray(m, ">f8")),
    "v.npz": lambda m: f.npz(X=m),
    "sparse.npz": f.sparse_npz,
    "v.mtx": lambda m: f.mtx(sp.coo_array(m)),
    "array.mtx.gz": lambda m: f.gzipped(f.mtx(m)),
    "v.mat": lambda m: f.mat(X=[m]),
    "sparse.mat": lambda m: f.mat(fea=sp.csc_array(m)),
    "v73.mat": lambda m: f.mat73(X=[m]),
    "sparse73.mat": lambda m: f.mat73(X=sp.csc_array(m)),
    "v.h5": lambda m: f.hdf5(lambda file: file.update({"data": m})),
    "v.h5ad": lambda m: f.h5ad(sp.csr_array(m), numbered(m)),
    "v.h5mu": lambda m: f.h5mu(rna=(m, numbered(m))),
    "v.json": lambda m: json.dumps(m.tolist()),
    "v.jsonl": lambda m: "\n".join(json.dumps(dict(zip(named(m), row, strict=True))) for row in m.tolist()),
    "v.zip": lambda m: f.zipped({"folder/inner.csv": f.csv(m.tolist())}),
}


@pytest.mark.parametrize("filename", MATRIX_FORMATS)
@seeded
@given(seed=seeds)
def test_measurements_counts_and_graphs(filename, seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(12, 20))
    links = np.triu(rng.random((n, n)) < 0.3, 1) * rng.integers(1, 5, (n, n))
    cases = [
        ("features", False, (rng.standard_normal((n, rng.integers(2, 6))) * 100).round(4)),
        ("features", True, rng.poisson(0.15, (n, 31)).astype(float)),
        ("graph", True, (links + links.T).astype(float)),
    ]
    for kind, sparse, matrix in cases:
        ingested = f.upload({filename: MATRIX_FORMATS[filename](matrix)})
        (view,) = ingested.dataset.views
        assert (view.kind, view.sparse, view.data.dtype) == (kind, sparse, np.float32)
        np.testing.assert_array_equal(f.dense(view), matrix.astype(np.float32))
        assert ingested.dataset.ids.to_pylist() == list(numbered(matrix))


def rows_of(table):
    return [list(table), *zip(*table.values(), strict=True)]


def records_of(table):
    return [dict(zip(table, row, strict=True)) for row in rows_of(table)[1:]]


TABLE_FORMATS = {
    "t.csv": lambda t: f.csv(rows_of(t)),
    "t.csv.gz": lambda t: f.gzipped(f.csv(rows_of(t), ";").replace(".", ",").encode("utf-16")),
    "t.parquet": f.parquet,
    "t.arrow": f.arrow,
    "t.xlsx": lambda t: f.xlsx(people=rows_of(t)),
    "t.json": lambda t: json.dumps(records_of(t), default=str),
    "t.jsonl": lambda t: "\n".join(json.dumps(record, default=str) for record in records_of(t)),
    "t.zip": lambda t: f.zipped(
        {f"t/part-{i}.parquet": f.parquet({k: v[i * 9 : i * 9 + 9] for k, v in t.items()}) for i in range(11)}
    ),
}


@pytest.mark.parametrize("filename", TABLE_FORMATS)
@seeded
@given(seed=seeds)
def test_mixed_tables(filename, seed):
    rng = np.random.default_rng(seed)
    n, words = int(rng.integers(10, 99)), ["late", "café", "broken", "refund", "great", "box", "доставка"]
    days = rng.integers(18_000, 20_000, n).tolist()
    table = {
        "id": [f"{i:03}" for i in rng.permutation(n)],
        "spend": [None if i % 7 == 3 else round(rng.normal(50, 40), 2) for i in range(n)],
        "city": rng.choice(["Zürich", "São Paulo", "Oslo"], n).tolist(),
        "active": (rng.random(n) < 0.5).tolist(),
        "joined": [datetime.date(1970, 1, 1) + datetime.timedelta(day) for day in days],
        "note": [" ".join(rng.choice(words, 6)) for _ in range(n)],
    }
    ingested = f.upload({filename: TABLE_FORMATS[filename](table)})
    expected = {
        row["id"]: {"city": row["city"], "active": str(row["active"]).lower(), "joined": day}
        | ({} if row["spend"] is None else {"spend": row["spend"]})
        for row, day in zip(records_of(table), days, strict=True)
    }
    assert f.records(ingested, "t") == expected
    assert f.views(ingested)["t"].columns.dates == ["joined"]
    assert f.records(ingested, "t.note") == {
        row["id"]: {word: row["note"].split().count(word) for word in row["note"].split()}
        for row in records_of(table)
    }


@pytest.mark.parametrize("filename", TABLE_FORMATS)
@seeded
@given(seed=seeds)
def test_edge_lists(filename, seed):
    rng = np.random.default_rng(seed)
    source, target = rng.integers(0, 12, (2, 60))
    weights = rng.integers(1, 9, 60) / 2
    table = {"source": source.tolist(), "target": target.tolist(), "weight": weights.tolist()}
    ingested = f.upload({filename: TABLE_FORMATS[filename](table)}, views={"t": {"directed": True}})
    links = np.zeros((12, 12))
    np.add.at(links, (source, target), weights * (source != target))
    nodes = np.union1d(source, target)
    assert ingested.dataset.ids.to_pylist() == list(map(str, nodes))
    np.testing.assert_array_equal(f.dense(ingested.dataset.views[0]), (links + links.T)[np.ix_(nodes, nodes)])


def test_a_dataset_is_saved_whole(tmp_path):
    text = "id,x,plan,empty,y,age\n007,1.5,a,,good,30\n8,2.5,b,,bad,40\n"
    saved = f.upload({"t.csv": text}, reference_column="y", describe_columns=["age"]).dataset
    saved.save(tmp_path)
    loaded = Dataset.load(tmp_path)
    assert loaded.ids.to_pylist() == ["007", "8"]
    assert loaded.views[0].columns == saved.views[0].columns
    assert loaded.views[0].data.tolist() == [[1.5, 0], [2.5, 1]]
    assert (loaded.reference.classes, loaded.reference.codes.tolist()) == (["bad", "good"], [1, 0])
    assert (loaded.described.data.tolist(), loaded.blank_columns) == ([[30], [40]], ["empty"])
