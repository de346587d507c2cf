"""Damaged, mislabelled and oversized files."""

import pickle
from contextlib import suppress

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pytest
import scipy.sparse as sp

from tests.engine.datasets import files as f
from tests.engine.datasets.test_round_trips import MATRIX_FORMATS
from viewfuse_engine.errors import InputError

MATRIX = np.random.default_rng(0).random((20, 4)).round(4)
NOISE = np.random.default_rng(0).bytes(3000)


@pytest.mark.parametrize("filename", MATRIX_FORMATS)
def test_a_file_that_is_cut_short_empty_or_noise_is_refused(filename):
    content = MATRIX_FORMATS[filename](MATRIX)
    content = content.encode() if isinstance(content, str) else content
    for damaged in (content[: len(content) * 2 // 3 + 3], b"", NOISE):
        with pytest.raises(InputError) as caught:
            f.upload({filename: damaged})
        assert filename.startswith(caught.value.where["file"])


@pytest.mark.parametrize(
    ("filename", "content", "word"),
    [
        ("v.npy", pickle.dumps(MATRIX), "pickle"),
        ("v.npy", f.npy(np.array([{}, {}])), "pickled"),
        ("v.npz", f.npz(X=np.array([{}, {}])), "pickled"),
        ("v.npy", f.npy(np.zeros((2, 2, 2))), "(2, 2, 2)"),
        ("v.npy", f.npy(MATRIX + 1j), "complex"),
        ("v.csv", "<!DOCTYPE html>\n<p>Sign in</p>", "web page"),
        ("v.csv", b"\x89PNG\r\n\x1a\n" + NOISE, "binary"),
        ("v.zip", f.zipped({"inner.zip": f.zipped({"a.csv": "1"})}), "zip inside a zip"),
    ],
)
def test_what_is_no_data_is_named(filename, content, word):
    with f.refused("unsupported_format", word):
        f.upload({filename: content})


def test_the_content_decides_the_format():
    assert f.upload({"v.csv": f.npy(MATRIX)}).summary.n_samples == 20
    with f.refused("unreadable_file", "named .parquet", file="v.parquet"):
        f.upload({"v.parquet": "a,b\n1,2\n"})


def test_sparse_indices_are_checked():
    content = f.npz(format="csr", shape=[2, 2], data=[1.0, 1.0], indices=[0, 10**6], indptr=[0, 1, 2])
    with f.refused("unreadable_file"):
        f.upload({"v.npz": content})


def test_names_in_an_upload_are_never_paths(tmp_path):
    target = tmp_path / "escaped.csv"
    ingested = f.upload({"../../x.zip": f.zipped({str(target): "a,b\n1,2\n"})})
    assert (list(f.views(ingested)), target.exists()) == (["escaped"], False)


def test_hdf5_never_reads_another_file(tmp_path):
    other, raw = tmp_path / "other.h5", tmp_path / "raw"
    other.write_bytes(f.hdf5(lambda file: file.update({"X": MATRIX})))
    raw.write_bytes(MATRIX.tobytes())
    layout = h5py.VirtualLayout(MATRIX.shape, float)
    layout[:] = h5py.VirtualSource(str(other), "X", MATRIX.shape)
    for fill in (
        lambda file: file.update({"X": h5py.ExternalLink(str(other), "X")}),
        lambda file: file.create_dataset("X", MATRIX.shape, float, external=[(str(raw), 0, MATRIX.nbytes)]),
        lambda file: file.create_virtual_dataset("X", layout),
    ):
        with h5py.File(tmp_path / "upload", "w") as file:
            fill(file)
        with f.refused("unsupported_format", "another file"):
            f.upload({"v.h5": (tmp_path / "upload").read_bytes()})


def far_corner():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    return f.written(book.save)


ZEROS = np.zeros((1000, 500))
PACKED = {
    "v.csv.gz": lambda: f.gzipped("0,0\n" * 1_000_000),
    "v.zip": lambda: f.zipped({"a.csv": "0,0\n" * 1_000_000}),
    "v.npz": lambda: f.npz(X=ZEROS),
    "v.mat": lambda: f.mat(X=[ZEROS]),
    "v73.mat": lambda: f.mat73(X=ZEROS),
    "v.h5": lambda: f.hdf5(lambda file: file.create_dataset("X", (10**5, 10**5), float, chunks=True)),
    "v.parquet": lambda: f.parquet({"x": ZEROS.ravel()}),
    "v.arrow": lambda: f.arrow({"x": ZEROS.ravel()}),
    "v.arrows": lambda: f.arrow({"x": ZEROS.ravel()}, pa.ipc.new_stream),
    "v.mtx": lambda: "%%MatrixMarket matrix coordinate real general\n9 9 9000000000\n1 1 1\n",
    "v.xlsx": far_corner,
}


@pytest.mark.parametrize("filename", PACKED)
def test_packed_files_obey_the_limit_on_unpacked_bytes(filename):
    with f.refused("too_large", "1,000,000 bytes"):
        f.upload({filename: PACKED[filename]()}, f.LIMITS.model_copy(update={"max_unpacked_bytes": 10**6}))


def test_limits_on_rows_columns_and_views():
    limits = f.LIMITS.model_copy(update={"max_rows": 19, "max_columns": 3, "max_views": 1})
    with f.refused("too_many_rows", "19"):
        f.upload({"v.npy": f.npy(MATRIX[:, :2])}, limits)
    with f.refused("too_many_rows"):
        f.upload({"v.npz": f.sparse_npz(sp.coo_array((10**12, 2)))}, limits)
    with f.refused("too_many_columns"):
        f.upload({"v.csv": f.csv(MATRIX[:5].tolist())}, limits)
    with f.refused("too_many_views"):
        f.upload({"v.npz": f.npz(a=MATRIX[:5, :2], b=MATRIX[:5, :2])}, limits)


def test_edited_text_is_read_or_refused_and_never_crashes():
    rng = np.random.default_rng(0)
    text = "id,x,day,kind,note\n" + "".join(
        f"s{i},{i}.5,2024-01-1{i},ab,one two three {i}\n" for i in range(9)
    )
    pieces = [",", ";", '"', "\n", "\r", "\t", " ", "\0", "#", "é", "NA", "-", ""]
    outcomes = set()
    for _ in range(150):
        edited = text
        for at in rng.integers(0, len(text), 2):
            edited = edited[:at] + pieces[rng.integers(len(pieces))] + edited[at + rng.choice([0, 1, 60]) :]
        with suppress(InputError):
            outcomes.add(f.upload({"t.csv": edited}).summary.n_samples)
    assert 9 in outcomes
    assert max(outcomes) <= 10
