"""Places new samples with a job's stored model. They are a stored dataset, or came with the request."""

import time
from typing import Any

from viewfuse_engine.analysis import drift
from viewfuse_engine.datasets.conform import conform
from viewfuse_store.files import read_document
from viewfuse_worker import loading, reading, tables
from viewfuse_worker.task import Task


def run(task: Task) -> dict[str, Any]:
    started = time.perf_counter()
    job = task.need("model_job_id")
    fitted = loading.fitted(task.files, job.folder)
    if "dataset_id" in task.record.spec:
        dataset = loading.dataset(task.files, task.need("dataset_id").folder)
        warnings = []
    else:
        ingested = reading.uploaded(task, fitted.schema)
        dataset, warnings = ingested.dataset, ingested.summary.warnings
    views, notes = conform(dataset, fitted.schema, list(fitted.model.transforms), fitted.nodes)
    placed = fitted.model.predict(views, len(dataset.ids), task.monitor)
    warnings = [*warnings, *notes, *drift.warnings(fitted.baseline, views, placed.labels)]
    tables.write_labels(task, dataset.ids, placed.labels, placed.confidence)

    if task.record.kind == "job":
        of_fit = read_document(task.files, job.folder, "result")
        report = of_fit["result"] | tables.sizes(placed.labels)
        report |= {
            "metrics": {},
            "data_hash": task.need("dataset_id").spec.get("data_hash"),
            "timings": {"predict": time.perf_counter() - started},
            "device": task.device,
            "warnings": warnings,
        }
        task.write_document(
            "result", {"result": report, "weights": of_fit["weights"], "curve": None, "outputs": []}
        )
    return {"warnings": warnings, **{name: job.result[name] for name in ("views", "next_cluster")}}
