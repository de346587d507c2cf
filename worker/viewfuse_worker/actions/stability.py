"""Refits a job on resampled data."""

from typing import Any

from viewfuse_engine.analysis.stability import stability
from viewfuse_worker.clustering import Clustering
from viewfuse_worker.task import Task


def run(task: Task) -> dict[str, Any]:
    job = Clustering.of(task)
    report = stability(
        job.spec, job.views, job.labels, task.record.spec["resamples"], task.monitor, task.device
    )
    task.write_document("report", report.model_dump(mode="json"))
    return {}
