"""Stores a new dataset in which one wide view is cut into views of related columns."""

from typing import Any

from viewfuse_engine import stored
from viewfuse_engine.analysis.construction import construct_views
from viewfuse_engine.datasets.summary import DatasetSummary
from viewfuse_worker import loading
from viewfuse_worker.task import Task


def run(task: Task) -> dict[str, Any]:
    source, spec = task.need("dataset_id"), task.record.spec
    dataset, summary, schema = construct_views(
        loading.dataset(task.files, source.folder),
        DatasetSummary.model_validate(source.result["summary"]),
        stored.load(task.files.local(source.folder), "schema"),
        spec["view"],
        spec["n_views"],
        task.monitor,
    )
    task.monitor.tick("storing")
    dataset.save(task.output)
    stored.save(schema, task.output, "schema")
    return {"summary": summary.model_dump(mode="json")}
