"""Writes small files in every format, and uploads them to the engine."""

import gzip
import io
import json
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse as sp

from viewfuse_engine.datasets.ingest import Part, ingest, ingest_json
from viewfuse_engine.datasets.options import DatasetOptions, Limits
from viewfuse_engine.errors import InputError

LIMITS = Limits(max_unpacked_bytes=1 << 28, max_rows=1_000_000, max_columns=100_000, max_views=50)


def upload(files, limits=LIMITS, schema=None, **options):
    """`files` gives text or bytes by file name, or is a list of (part name, file name, content)."""
    listed = (
        [("file", name, content) for name, content in files.items()] if isinstance(files, dict) else files
    )
    with tempfile.TemporaryDirectory() as folder:
        parts = [Part(name, filename, Path(folder) / str(i)) for i, (name, filename, _) in enumerate(listed)]
        for part, (*_, content) in zip(parts, listed, strict=True):
            part.path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ingest(parts, DatasetOptions(**options), limits, schema)


def post(body, limits=LIMITS, schema=None):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "body"
        path.write_bytes(body if isinstance(body, bytes) else json.dumps(body).encode())
        return ingest_json(path, limits, schema)


@contextmanager
def refused(code, *words, **where):
    with pytest.raises(InputError) as caught:
        yield
    message = str(caught.value)
    assert caught.value.code == code, message
    assert [word for word in words if word not in message] == [], message
    assert {key: caught.value.where.get(key) for key in where} == where, message
    assert tempfile.gettempdir() not in message


def views(ingested):
    return {view.name: view for view in ingested.dataset.views}


def dense(view):
    return view.data.toarray() if view.sparse else view.data


def records(ingested, name=None, view=None):
    """A view as {id: {column: value}}, with categories spelt out and without missing cells or sparse zeros."""
    view = view or (views(ingested)[name] if name else ingested.dataset.views[0])
    ids = ingested.dataset.ids.take(view.rows).to_pylist()
    names = ids if view.kind == "graph" else view.feature_names
    levels = view.columns.categories if view.columns else {}
    return {
        key: {
            column: levels[column][int(value)] if column in levels else float(str(value))
            for column, value in zip(names, row, strict=True)
            if not np.isnan(value) and not (view.sparse and value == 0)
        }
        for key, row in zip(ids, dense(view), strict=True)
    }


def labels(ingested):
    reference = ingested.dataset.reference
    return [None if code < 0 else reference.classes[code] for code in reference.codes]


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def csv(rows, delimiter=","):
    return "".join(delimiter.join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)


def gzipped(content):
    return gzip.compress(content.encode() if isinstance(content, str) else content)


def npy(array):
    return written(lambda buffer: np.save(buffer, array))


def npz(**arrays):
    return written(lambda buffer: np.savez_compressed(buffer, **arrays))


def sparse_npz(array):
    return written(lambda buffer: sp.save_npz(buffer, array if sp.issparse(array) else sp.csr_array(array)))


def mtx(array):
    return written(lambda buffer: scipy.io.mmwrite(buffer, array))


def parquet(columns):
    return written(lambda buffer: pq.write_table(pa.table(columns), buffer))


def arrow(columns, new=pa.ipc.new_file, compression="zstd"):
    table, buffer = pa.table(columns), io.BytesIO()
    with new(buffer, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table)
    return buffer.getvalue()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    return written(book.save)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def mat(**variables):
    """A list is a cell array."""

    def cell(items):
        array = np.empty((1, len(items)), object)
        for i, item in enumerate(items):
            array[0, i] = item
        return array

    saved = {name: cell(value) if isinstance(value, list) else value for name, value in variables.items()}
    return written(lambda buffer: scipy.io.savemat(buffer, saved, do_compression=True))


def mat73(**variables):
    def put(group, name, value):
        if isinstance(value, list):
            refs = group.file.require_group("#refs#")
            items = [[put(refs, f"{name}{i}", item).ref] for i, item in enumerate(value)]
            node, kind = group.create_dataset(name, data=items, dtype=h5py.ref_dtype), "cell"
        elif isinstance(value, str):
            node, kind = group.create_dataset(name, data=[[ord(c)] for c in value], dtype="u2"), "char"
        elif sp.issparse(value):
            value, node, kind = sp.csc_array(value), group.create_group(name), "double"
            node.update(
                {"data": value.data, "ir": value.indices.astype("u8"), "jc": value.indptr.astype("u8")}
            )
            node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
        else:
            node, kind = group.create_dataset(name, data=np.atleast_2d(value).T, compression="gzip"), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    return hdf5(lambda file: [put(file, *item) for item in variables.items()], b"MATLAB 7.3 MAT-file")


def hdf5(fill, preface=b""):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=512 if preface else 0) as file:
        fill(file)
    return preface + buffer.getvalue()[len(preface) :]


def put_anndata(group, data, ids, names=None, **categories):
    if sp.issparse(data):
        matrix = group.create_group("X")
        matrix.update({"data": data.data, "indices": data.indices, "indptr": data.indptr})
        matrix.attrs.update({"encoding-type": f"{data.format}_matrix", "shape": data.shape})
    else:
        group["X"] = data
    for axis, index in (("obs", ids), ("var", names or map(str, range(data.shape[1])))):
        group.create_group(axis).attrs["_index"] = "_index"
        group[axis].create_dataset("_index", data=list(index), dtype=h5py.string_dtype())
    group["obs"].attrs["column-order"] = list(categories)
    for name, values in categories.items():
        levels, codes = np.unique(values, return_inverse=True)
        group["obs"].create_group(name).update({"codes": codes, "categories": levels.astype("S")})


def h5ad(*args, **categories):
    return hdf5(lambda file: put_anndata(file, *args, **categories))


def h5mu(**modalities):
    def fill(file):
        for name, modality in modalities.items():
            put_anndata(file.create_group(f"mod/{name}"), *modality)

    return hdf5(fill, b"MuData (format-version=0.1.0;creator=test)")
