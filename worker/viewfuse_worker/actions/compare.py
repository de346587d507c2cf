"""Refits a job on each view alone, without each view, and on their concatenation."""

from typing import Any

from viewfuse_engine.analysis.comparison import compare
from viewfuse_worker.clustering import Clustering
from viewfuse_worker.task import Task


def run(task: Task) -> dict[str, Any]:
    job = Clustering.of(task)
    report = compare(job.spec, job.views, job.labels, job.dataset.reference, task.monitor, task.device)
    task.write_document("report", report.model_dump(mode="json"))
    return {}
