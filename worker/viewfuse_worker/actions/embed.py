"""Makes the embedding that a large fit left out."""

from typing import Any

from viewfuse_worker import loading, tables
from viewfuse_worker.task import Task


def run(task: Task) -> dict[str, Any]:
    dataset = loading.dataset(task.files, task.need("dataset_id").folder)
    model = loading.fitted(task.files, task.need("job_id").folder).model
    samples, embedding = model.embed(dataset.views, len(dataset.ids), task.monitor)
    tables.write_embedding(task, dataset.ids.take(samples), embedding)
    return {}
