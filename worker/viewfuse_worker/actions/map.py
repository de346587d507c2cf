"""Draws a 2-D map of a job's samples."""

from typing import Any

import numpy as np

from viewfuse_engine.analysis import mapping
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.methods import catalogue
from viewfuse_engine.model import samples_with_a_view
from viewfuse_store.files import read_document
from viewfuse_worker import loading
from viewfuse_worker.clustering import Clustering
from viewfuse_worker.task import Task


def run(task: Task) -> dict[str, Any]:
    job, record = Clustering.of(task), task.need("job_id")
    samples = mapping.shown_samples(job.views, job.labels)
    if record.action == "fit" and catalogue.find(job.spec.method).capabilities.embedding:
        source, coordinates = "embedding", _embedding(task, job, samples)
    else:
        found = read_document(task.files, record.folder, "result")
        shares, k = found["weights"]["weights"], found["result"]["n_clusters"]
        source, coordinates = "views", mapping.weighted_views(job.views, shares, samples, k, task.monitor)
    drawn = mapping.draw_map(coordinates, job.labels[samples], task.monitor)
    task.write_document("report", drawn | {"source": source})
    return {}


def _embedding(task: Task, job: Clustering, samples: Ints) -> Floats:
    record = task.need("job_id")
    if not record.result["has_embedding"]:
        model = loading.fitted(task.files, record.folder).model
        return model.embed([view.take(samples) for view in job.views], len(samples), task.monitor)[1]
    rows = np.searchsorted(samples_with_a_view(job.views, len(job.labels)), samples)
    columns = loading.table(task.files, record.folder, "embedding").drop_columns("id").take(rows).columns
    return np.column_stack([column.to_numpy() for column in columns])
