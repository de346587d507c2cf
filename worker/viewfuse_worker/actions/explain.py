"""Profiles a job's clusters."""

from typing import Any

from viewfuse_engine.analysis.explanation import explain
from viewfuse_worker.clustering import Clustering
from viewfuse_worker.task import Task


def run(task: Task) -> dict[str, Any]:
    job = Clustering.of(task)
    report = explain(job.dataset, job.views, job.labels, task.monitor)
    task.write_document("report", report.model_dump(mode="json"))
    return {}
