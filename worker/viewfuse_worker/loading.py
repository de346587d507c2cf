"""Opens stored datasets and models, and keeps the last ones so that later tasks share their preparation."""

from dataclasses import dataclass
from functools import lru_cache

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from viewfuse_engine import stored
from viewfuse_engine.analysis.drift import Baseline
from viewfuse_engine.arrays import Ints
from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.schema import Schema
from viewfuse_engine.model import Model
from viewfuse_store.files import Files

_datasets: dict[str, Dataset] = {}


@dataclass(frozen=True)
class Fitted:
    """All that predict needs. It is stored with the job, so it outlives the dataset."""

    model: Model
    schema: Schema
    # The ids of each fitted graph's nodes.
    nodes: dict[str, pa.Array]
    baseline: Baseline


def dataset(files: Files, folder: str) -> Dataset:
    if folder not in _datasets:
        forget_dataset()
        _datasets[folder] = Dataset.load(files.local(folder))
    return _datasets[folder]


def forget_dataset(above_bytes: int = 0) -> None:
    """Drop the kept dataset and its preparations if this process holds more than `above_bytes`."""
    if psutil.Process().memory_info().rss > above_bytes:
        # A view and its preparations refer to each other, so they would otherwise wait for a full collection.
        for view in (view for kept in _datasets.values() for view in kept.views):
            view.memo.clear()
        _datasets.clear()


def table(files: Files, folder: str, name: str) -> pa.Table:
    return pq.ParquetFile(files.local(folder) / f"{name}.parquet").read()


def labels(files: Files, folder: str) -> Ints:
    return pq.ParquetFile(files.local(folder) / "labels.parquet").read(["label"])["label"].to_numpy()


@lru_cache(maxsize=16)
def fitted(files: Files, folder: str) -> Fitted:
    path = files.local(folder)
    rows = stored.load(path, "nodes")
    ids = table(files, folder, "labels")["id"].combine_chunks() if rows else pa.array([])
    nodes = {name: ids.take(positions) for name, positions in rows.items()}
    return Fitted(Model.load(path), stored.load(path, "schema"), nodes, stored.load(path, "baseline"))
