"""Stores the example as a dataset, read from files as an upload is."""

import tempfile
from pathlib import Path
from typing import Any

from viewfuse_engine.datasets import example
from viewfuse_engine.datasets.ingest import Part, ingest
from viewfuse_worker import reading
from viewfuse_worker.actions.ingest import store
from viewfuse_worker.task import Task


def run(task: Task) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        parts = [Part(path.stem, path.name, path) for path in example.write_views(Path(folder))]
        return store(task, ingest(parts, example.options(), reading.limits(task)))
