"""The shapes of a job's tables, whichever action makes them."""

from typing import Any

import numpy as np
import pyarrow as pa

from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.methods.declaration import Table
from viewfuse_worker.task import Task


def write_labels(task: Task, ids: pa.Array, labels: Ints, confidence: Floats | None) -> None:
    optional = {} if confidence is None else {"confidence": confidence.astype(np.float32, copy=False)}
    task.write_table("labels", {"id": ids, "label": labels, **optional})


def write_embedding(task: Task, ids: pa.Array, embedding: Floats) -> None:
    columns = np.ascontiguousarray(embedding.T, np.float32)
    task.write_table("embedding", {"id": ids} | {f"dim_{j}": column for j, column in enumerate(columns)})


def write_outputs(
    task: Task, outputs: dict[str, Table], ids: pa.Array, samples: Ints
) -> list[dict[str, Any]]:
    """`samples` are the dataset's positions of the fitted samples. Gives a description of each table."""
    described = []
    for name, table in outputs.items():
        columns = dict(table)
        if "sample" in columns:
            columns = {"id": ids.take(samples[columns.pop("sample")])} | columns
        task.write_table(f"output.{name}", columns)
        described.append(
            {"name": name, "columns": list(columns), "n_rows": len(next(iter(columns.values())))}
        )
    return described


def sizes(labels: Ints) -> dict[str, Any]:
    counts = np.bincount(labels[labels >= 0])
    return {"n_clusters": np.count_nonzero(counts), "sizes": counts, "n_noise": len(labels) - counts.sum()}
