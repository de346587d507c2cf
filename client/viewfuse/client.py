"""The entry point."""

import os
from collections.abc import Iterator
from typing import Any, Self, TypeVar

from viewfuse import packing
from viewfuse.connection import Connection
from viewfuse.errors import NotFound
from viewfuse.progress import Listener
from viewfuse.resources import Dataset, Job, Sweep

DEFAULT_URL = "http://127.0.0.1:8000"

Run = TypeVar("Run", Job, Sweep)


class Client:
    """`url` and `api_key` default to VIEWFUSE_URL and VIEWFUSE_API_KEY.

    While the service is away, a call keeps trying for `retry_seconds`; it never creates anything twice.
    """

    def __init__(self, url: str | None = None, api_key: str | None = None, retry_seconds: float = 60) -> None:
        url = url or os.environ.get("VIEWFUSE_URL") or DEFAULT_URL
        self._connection = Connection(url, api_key or os.environ.get("VIEWFUSE_API_KEY"), retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def upload(self, data: packing.Data, **options: Any) -> Dataset:
        """`data` holds pandas, polars, Arrow, numpy or scipy views, or paths, by name; or is a list of paths."""
        with packing.packed(data, options) as packed:
            return Dataset.upload(self._connection, packed)

    def cluster(
        self,
        data: packing.Data | Dataset,
        n_clusters: int | dict[str, int] | None = None,
        *,
        options: dict[str, Any] | None = None,
        progress: bool | Listener | None = None,
        **spec: Any,
    ) -> Job:
        """Upload with `options`, run a job with `spec` (`method`, `params`, `name`, ...) and wait for it."""
        dataset = data if isinstance(data, Dataset) else self.upload(data, **options or {})
        job = self._create(Job, dataset, {"n_clusters": n_clusters, **spec}, wait=1)
        try:
            return job.follow(progress)
        except KeyboardInterrupt:
            job.cancel()
            raise

    def submit(self, dataset: Dataset, **spec: Any) -> Job:
        """Start a job and return at once."""
        return self._create(Job, dataset, spec)

    def sweep(self, dataset: Dataset, **grid: Any) -> Sweep:
        """Run a grid of `methods`, `n_clusters` and `seeds`, and wait for it."""
        return self._create(Sweep, dataset, grid).wait()

    def dataset(self, dataset_id: str) -> Dataset:
        return Dataset.fetch(self._connection, dataset_id)

    def job(self, job_id: str) -> Job:
        return Job.fetch(self._connection, job_id)

    def datasets(self) -> Iterator[Dataset]:
        return Dataset.listed(self._connection)

    def jobs(
        self, name: str | None = None, status: str | None = None, dataset_id: str | None = None
    ) -> Iterator[Job]:
        """Newest first."""
        return Job.listed(self._connection, name=name, status=status, dataset_id=dataset_id)

    def latest(self, name: str) -> Job:
        """The newest fit of this name that succeeded: the current model, for a nightly script."""
        for job in self.jobs(name, "succeeded"):
            if job.info["model_job_id"] is None:
                return job
        raise NotFound({"code": "not_found", "detail": f"No job named '{name}' has succeeded."})

    def methods(self) -> list[dict[str, Any]]:
        return self._connection.json("GET", "methods")["items"]

    def _create(
        self, kind: type[Run], dataset: Dataset, body: dict[str, Any], wait: int | None = None
    ) -> Run:
        info = self._connection.json(
            "POST", kind.collection, json={"dataset_id": dataset.id, **body}, wait=wait
        )
        return kind(self._connection, info, dataset._index)
