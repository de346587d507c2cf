"""Pays for imports and compilation before the first task, by running a tiny one."""

import fcntl
import io
from importlib import import_module
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from viewfuse_engine import fitting
from viewfuse_engine.datasets.summary import summarise
from viewfuse_engine.datasets.view import View
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.spec import FitSpec, plan
from viewfuse_store.record import Queue

ROWS, COLUMNS = 90, 4


def run(queue: Queue, data_dir: Path) -> None:
    for action in ("ingest",) if queue == "ingest" else ("ingest", "fit", "predict"):
        import_module(f"viewfuse_worker.actions.{action}")
    # Arrow's first conversion imports pandas, if that is installed, and its first file starts its threads.
    pq.write_table(pa.table({"a": np.arange(1)}), file := io.BytesIO())
    pq.ParquetFile(file).read()
    if queue == "ingest":
        return
    # One at a time, so that the first runner compiles and the others read its cache.
    with (data_dir / "warm-up.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _fit_and_predict(FitSpec(n_clusters=3))
    if queue == "gpu":
        _fit_and_predict(FitSpec(method="dcca", n_clusters=3, params={"steps": 2}), "cuda")


def _fit_and_predict(spec: FitSpec, device: str = "cpu") -> None:
    rng = np.random.default_rng(0)
    views = [
        View(name, "features", rng.random((ROWS, COLUMNS), np.float32), np.arange(ROWS)) for name in "ab"
    ]
    result = fitting.run(plan(spec, summarise(views, ROWS)), views, ROWS, Monitor(), device)
    result.model.predict(views, ROWS, Monitor())
