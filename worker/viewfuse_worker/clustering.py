"""A finished job together with its dataset, for the actions that analyse one."""

from dataclasses import dataclass

from viewfuse_engine.arrays import Ints
from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.view import View
from viewfuse_engine.spec import FitSpec
from viewfuse_worker import loading
from viewfuse_worker.task import Task


@dataclass(frozen=True, eq=False)
class Clustering:
    spec: FitSpec
    dataset: Dataset
    # Those of the dataset's views that the job used.
    views: list[View]
    labels: Ints

    @classmethod
    def of(cls, task: Task) -> "Clustering":
        job = task.need("job_id")
        task.threads.suit(job.spec["n_values"])
        dataset = loading.dataset(task.files, task.need("dataset_id").folder)
        views = [view for view in dataset.views if view.name in job.result["views"] and len(view.rows)]
        spec = FitSpec.model_validate(job.spec["fit"])
        return cls(spec, dataset, views, loading.labels(task.files, job.folder))
