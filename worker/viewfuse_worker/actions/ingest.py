"""Parses uploaded files, once, into a stored dataset."""

from typing import Any

from viewfuse_engine import stored
from viewfuse_engine.datasets.ingest import Ingested
from viewfuse_worker import loading, reading
from viewfuse_worker.task import Task


def run(task: Task) -> dict[str, Any]:
    task.monitor.tick("reading")
    like = (
        loading.fitted(task.files, task.need("like").folder).schema if task.record.spec.get("like") else None
    )
    return store(task, reading.uploaded(task, like))


def store(task: Task, ingested: Ingested) -> dict[str, Any]:
    task.monitor.tick("storing")
    ingested.dataset.save(task.output)
    stored.save(ingested.schema, task.output, "schema")
    task.changes.update(name=ingested.options.name, expires_in=ingested.options.expires_in)
    return {"summary": ingested.summary.model_dump(mode="json")}
