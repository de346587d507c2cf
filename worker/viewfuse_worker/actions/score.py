"""Measures a job's label-free scores."""

from typing import Any

from viewfuse_engine.analysis.scores import label_free
from viewfuse_worker.clustering import Clustering
from viewfuse_worker.task import Task


def run(task: Task) -> dict[str, Any]:
    job = Clustering.of(task)
    report = label_free(job.views, job.labels, task.monitor)
    task.write_document("report", report.model_dump(mode="json"))
    return {}
