"""Turns uploaded files into a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv
import scipy.sparse as sp

from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.options import DatasetOptions, Limits, ViewOptions
from viewfuse_engine.datasets.schema import Schema
from viewfuse_engine.datasets.summary import DatasetSummary, ViewSummary
from viewfuse_engine.datasets.view import View
from viewfuse_engine.errors import InputError


@dataclass(frozen=True)
class Part:
    name: str
    filename: str
    path: Path


@dataclass(frozen=True, eq=False)
class Ingested:
    dataset: Dataset
    summary: DatasetSummary
    options: DatasetOptions
    schema: Schema


def ingest(
    parts: Sequence[Part], options: DatasetOptions, limits: Limits, schema: Schema | None = None
) -> Ingested:
    read = {Path(p.filename).stem if p.name in ("file", "files") else p.name: _read(p) for p in parts}
    return _join(read, options)


def ingest_json(path: Path, limits: Limits, schema: Schema | None = None) -> Ingested:
    body = orjson.loads(path.read_bytes())
    read = {name: (np.array(rows, np.float32), None) for name, rows in body.pop("views").items()}
    return _join(read, DatasetOptions(**body))


def _read(part: Part) -> tuple[Any, Any]:
    try:
        if part.filename.endswith(".npy"):
            return np.load(part.path), None
        if part.filename.endswith(".npz"):
            return sp.csr_array(sp.load_npz(part.path)), None
        table = pyarrow.csv.read_csv(part.path)
        ids = table["id"].to_pylist() if "id" in table.column_names else None
        return np.column_stack([table[name].to_numpy() for name in table.column_names if name != "id"]), ids
    except (ValueError, EOFError) as error:
        raise InputError("unreadable_file", f"{part.filename} cannot be read.", file=part.filename) from error


def _join(read: dict[str, tuple[Any, Any]], options: DatasetOptions) -> Ingested:
    positions: dict[str, int] = {}
    views = []
    for name, (data, ids) in read.items():
        asked = options.views.get(name, ViewOptions())
        ids = asked.ids or ids or options.ids or range(data.shape[0])
        rows = np.array([positions.setdefault(str(key), len(positions)) for key in ids])
        order = np.argsort(rows)
        data = data.astype(np.float32)[order]
        if asked.kind == "graph":
            data = sp.csr_array(data[:, order])
            data = sp.triu(data.maximum(data.T), 1, format="csr")
            data = data + data.T
        views.append(View(name, asked.kind or "features", data, rows[order]))
    described = [
        ViewSummary(
            name=v.name,
            kind=v.kind,
            n_features=v.data.shape[1],
            n_present=len(v.rows),
            n_values=v.data.size,
            sparse=v.sparse,
        )
        for v in views
    ]
    summary = DatasetSummary(n_samples=len(positions), views=described)
    schema = Schema({view.name: view.data.shape[1] for view in views})
    return Ingested(Dataset(pa.array(list(positions)), views), summary, options, schema)
