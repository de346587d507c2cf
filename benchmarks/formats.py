"""A file of any size in each upload format, and the library call that merely loads it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.feather
import pyarrow.json
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse as sp
from python_calamine import CalamineWorkbook

from benchmarks.inputs import sparse
from tests.engine.datasets import files

PIVOT = {"views": {"data": {"pivot": {"column": "product", "value": "amount"}}}}

Writer = Callable[[Path, int], object]


@dataclass
class Format:
    ending: str
    # Of the large file.
    rows: int
    write: Writer
    read: Callable[[Path], object]
    options: dict[str, Any] = field(default_factory=dict)


def _tagged(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pa.compute.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def _matrix(n: int, width: int = 50) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((n, width), np.float32)


def _counts(n: int) -> sp.csr_array:
    return sparse(n).views[0]


def _numbers(n: int, width: int = 50) -> pa.Table:
    return pa.table({f"x{j}": column.astype(float).round(6) for j, column in enumerate(_matrix(width, n))})


def _mixed(n: int) -> pa.Table:
    rng, numbers = np.random.default_rng(0), _numbers(n, 14)
    columns = {"customer_id": _tagged("c", np.arange(n))} | dict(
        zip(numbers.column_names, numbers.columns, strict=True)
    )
    columns |= {f"plan{j}": _tagged("level", rng.integers(0, 8, n)) for j in range(5)}
    return pa.table(columns | {"joined": rng.integers(18_000, 20_000, n).astype("datetime64[D]")})


def _notes(n: int) -> pa.Table:
    words = _tagged("w", np.random.default_rng(0).zipf(1.2, 30 * n) % 50_000)
    notes = pa.compute.binary_join(
        pa.ListArray.from_arrays(np.arange(n + 1, dtype=np.int32) * 30, words), " "
    )
    return pa.table({"id": np.arange(n), "note": notes})


def _purchases(n: int) -> pa.Table:
    rng = np.random.default_rng(0)
    product, amount = _tagged("p", rng.zipf(1.3, n) % 5_000), rng.gamma(2, 10, n).round(2)
    return pa.table({"customer_id": rng.integers(0, n // 20, n), "product": product, "amount": amount})


def _edges(n: int) -> pa.Table:
    return pa.table(
        dict(zip(("source", "target"), np.random.default_rng(0).integers(0, n // 10, (2, n)), strict=True))
    )


def _csv(make: Callable[[int], pa.Table]) -> Writer:
    def write(path: Path, n: int) -> None:
        # The ending decides the compression.
        with pa.output_stream(path) as out:
            pyarrow.csv.write_csv(make(n), out, pyarrow.csv.WriteOptions(quoting_style="none"))

    return write


def _bytes(make: Callable[[int], bytes]) -> Writer:
    return lambda path, n: path.write_bytes(make(n))


def _rows(table: pa.Table) -> list[list[Any]]:
    return [table.column_names, *(list(row.values()) for row in table.to_pylist())]


def _cells(n: int) -> tuple[sp.csr_array, list[str]]:
    return _counts(n), [f"cell{i}" for i in range(n)]


def _hdf5(path: Path) -> list[Any]:
    arrays = []
    with h5py.File(path) as file:
        file.visititems(lambda _, node: arrays.append(node[()]) if isinstance(node, h5py.Dataset) else None)
    return arrays


def _archive(path: Path) -> dict[str, Any]:
    return dict(np.load(path))


_read_csv = pyarrow.csv.read_csv

FORMATS = {
    "CSV of numbers": Format("csv", 2_000_000, _csv(_numbers), _read_csv),
    "CSV, mixed": Format("csv", 2_000_000, _csv(_mixed), _read_csv),
    "CSV, 20,000 columns": Format("csv", 1_000, _csv(lambda n: _numbers(n, 20_000)), _read_csv),
    "CSV of text": Format("csv", 500_000, _csv(_notes), _read_csv),
    "CSV to pivot": Format("csv", 20_000_000, _csv(_purchases), _read_csv, PIVOT),
    "CSV of edges": Format("csv", 10_000_000, _csv(_edges), _read_csv),
    "CSV, gzip": Format("csv.gz", 100_000, _csv(_mixed), _read_csv),
    "Parquet, mixed": Format(
        "parquet", 2_000_000, lambda path, n: pq.write_table(_mixed(n), path), pq.read_table
    ),
    "Parquet to pivot": Format(
        "parquet", 20_000_000, lambda path, n: pq.write_table(_purchases(n), path), pq.read_table, PIVOT
    ),
    "Arrow": Format(
        "arrow",
        2_000_000,
        lambda path, n: pyarrow.feather.write_feather(_mixed(n), path),
        pyarrow.feather.read_table,
    ),
    "xlsx": Format(
        "xlsx",
        30_000,
        _bytes(lambda n: files.xlsx(people=_rows(_mixed(n)))),
        lambda path: CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python(),
    ),
    "JSON records": Format(
        "json",
        200_000,
        _bytes(lambda n: orjson.dumps(_mixed(n).to_pylist())),
        lambda path: orjson.loads(path.read_bytes()),
    ),
    "JSON Lines": Format(
        "jsonl",
        200_000,
        _bytes(lambda n: b"\n".join(map(orjson.dumps, _mixed(n).to_pylist()))),
        pyarrow.json.read_json,
    ),
    "npy": Format("npy", 2_000_000, lambda path, n: np.save(path, _matrix(n)), np.load),
    "npz, sparse": Format(
        "npz", 1_000_000, lambda path, n: sp.save_npz(path, _counts(n), False), sp.load_npz
    ),
    "Matrix Market": Format(
        "mtx", 400_000, lambda path, n: scipy.io.mmwrite(path, _counts(n)), scipy.io.mmread
    ),
    "MATLAB v5": Format(
        "mat", 200_000, _bytes(lambda n: files.mat(X=[_matrix(n), _matrix(n, 20)])), scipy.io.loadmat
    ),
    "MATLAB v7.3": Format(
        "mat", 200_000, _bytes(lambda n: files.mat73(X=[_matrix(n), _matrix(n, 20)])), _hdf5
    ),
    "h5ad": Format("h5ad", 400_000, _bytes(lambda n: files.h5ad(*_cells(n))), _hdf5),
    "h5mu": Format("h5mu", 400_000, _bytes(lambda n: files.h5mu(rna=_cells(n), atac=_cells(n))), _hdf5),
    "zip": Format(
        "zip",
        200_000,
        _bytes(lambda n: files.zipped({f"{v}.npy": files.npy(_matrix(n)) for v in "ab"})),
        _archive,
    ),
}
