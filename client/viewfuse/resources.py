"""Handles on what the service holds."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self
from urllib.parse import quote

from viewfuse import packing, progress
from viewfuse.connection import WAIT_SECONDS, Connection
from viewfuse.errors import JobFailed
from viewfuse.indexing import CallerIndex

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Labels:
    """Each is a pandas Series on the caller's index if pandas data was given, and else a numpy array."""

    ids: Any
    labels: Any
    confidence: Any
    warnings: list[str]


@dataclass
class _Resource:
    """`info` is the service's description, as last read."""

    collection: ClassVar[str]
    _connection: Connection = field(repr=False)
    info: dict[str, Any]
    # The caller's pandas index, where this came from the caller's own data.
    _index: CallerIndex | None = field(default=None, repr=False)

    @classmethod
    def fetch(cls, connection: Connection, resource_id: str) -> Self:
        return cls(connection, connection.json("GET", f"{cls.collection}/{quote(resource_id, safe='')}"))

    @classmethod
    def listed(cls, connection: Connection, **filters: str | None) -> Iterator[Self]:
        query = {name: value for name, value in filters.items() if value is not None}
        while True:
            page = connection.json("GET", cls.collection, params=query)
            yield from (cls(connection, item) for item in page["items"])
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]

    @property
    def id(self) -> str:
        return self.info["id"]

    @property
    def status(self) -> str:
        return self.info["status"]

    def wait(self) -> Self:
        """Block until it has ended. Raises `JobFailed` unless it ended well."""
        while self.status in ("queued", "running", "processing"):
            self.info = self._connection.json("GET", self._path, wait=WAIT_SECONDS)
        if self.status in ("failed", "cancelled"):
            raise JobFailed(
                self.info["error"] or {"code": "cancelled", "detail": f"{self.id} was cancelled."}
            )
        return self

    def delete(self) -> None:
        self._connection.send("DELETE", self._path)

    @property
    def _path(self) -> str:
        return f"{self.collection}/{self.id}"


class Dataset(_Resource):
    collection = "datasets"

    @classmethod
    def upload(cls, connection: Connection, packed: packing.Packed, like: str | None = None) -> Self:
        request: dict[str, Any] = {"params": {"like": like} if like else {}, "wait": WAIT_SECONDS}
        if packed.small:
            with packed.multipart() as files:
                dataset = cls(connection, connection.json("POST", "datasets", files=files, **request)).wait()
        else:
            dataset = cls._from_uploads(connection, packed, request)
        dataset._index = packed.index
        return dataset

    def construct_views(self, **options: Any) -> "Dataset":
        """A new dataset whose views are groups of this one's related columns."""
        info = self._connection.json("POST", f"{self._path}/construct-views", json=options, wait=WAIT_SECONDS)
        return Dataset(self._connection, info, self._index).wait()

    @classmethod
    def _from_uploads(cls, connection: Connection, packed: packing.Packed, request: dict[str, Any]) -> Self:
        uploads = []
        for part in packed.parts:
            upload = connection.json("POST", "uploads", params={"filename": part.filename}, file=part.path)
            uploads.append({"id": upload["id"], "name": part.name})
        body = {"uploads": uploads, "options": packed.options}
        dataset = cls(
            connection, connection.json("POST", "datasets/from-uploads", json=body, **request)
        ).wait()
        for upload in uploads:
            connection.send("DELETE", f"uploads/{upload['id']}")
        return dataset


class _Run(_Resource):
    """A job or a sweep. Reading a result waits for it."""

    def cancel(self) -> None:
        self.info = self._connection.json("POST", f"{self._path}/cancel")

    def get(self, result: str, **query: Any) -> Any:
        """Any JSON result by its name in the HTTP API, such as `clusters`, `stability` or `comparison`."""
        return self._connection.json("GET", f"{self._path}/{result}", params=query, wait=WAIT_SECONDS)

    def table(self, result: str) -> "pa.Table":
        """Any tabular result, such as `embedding` or `outputs/k_scores`."""
        return _parquet(self.download(result, "parquet"))

    def download(self, result: str, format: str) -> bytes:
        path = f"{self._path}/{result}"
        return self._connection.send("GET", path, params={"format": format}, wait=WAIT_SECONDS).content

    @property
    def labels(self) -> Any:
        return self.labelled.labels

    @cached_property
    def labelled(self) -> Labels:
        table = self.wait().table("labels")
        columns = {name: table[name].to_numpy() for name in table.column_names}
        return _labels(
            self._index,
            columns["id"],
            columns["label"],
            columns.get("confidence"),
            self.info.get("warnings", []),
        )


class Job(_Run):
    collection = "jobs"

    def follow(self, show: bool | progress.Listener | None = None) -> Self:
        """As `wait`, with a progress bar or a function that is given each event."""
        with progress.shown(show) as listener:
            while listener and self.status in ("queued", "running"):
                for event in self._connection.events(f"{self._path}/events"):
                    listener(event)
                self.info = self._connection.json("GET", self._path, wait=1)
        return self.wait()

    @property
    def weights(self) -> dict[str, float]:
        return self.get("weights")["weights"]

    @property
    def convergence(self) -> dict[str, Any]:
        return self.get("convergence")

    @property
    def result(self) -> dict[str, Any]:
        return self.get("result")

    def predict(self, data: "packing.Data | Dataset", **options: Any) -> Labels:
        """Label new samples. Much data goes by way of a dataset and a job, which are then deleted."""
        if isinstance(data, Dataset):
            with self._placing(data) as job:
                return job.labelled
        with packing.packed(data, options) as packed:
            if not packed.small:
                with self._placing_packed(packed) as job:
                    return job.labelled
            with packed.multipart() as files:
                reply = self._connection.json("POST", f"{self._path}/predict", files=files)
        return _labels(packed.index, reply["ids"], reply["labels"], reply["confidence"], reply["warnings"])

    @contextmanager
    def predicting(self, data: packing.Data, **options: Any) -> Iterator["Job"]:
        """The finished job that labels `data`, with all of a job's results. It is deleted afterwards."""
        with packing.packed(data, options) as packed, self._placing_packed(packed) as job:
            yield job

    @contextmanager
    def _placing_packed(self, packed: packing.Packed) -> Iterator["Job"]:
        dataset = Dataset.upload(self._connection, packed, like=self.id)
        try:
            with self._placing(dataset) as job:
                job.info["warnings"] = dataset.info["warnings"] + job.info["warnings"]
                yield job
        finally:
            dataset.delete()

    @contextmanager
    def _placing(self, dataset: Dataset) -> Iterator["Job"]:
        info = self._connection.json("POST", f"{self._path}/predict", json={"dataset_id": dataset.id})
        job = Job(self._connection, info, dataset._index)
        try:
            yield job.wait()
        finally:
            job.delete()


class Sweep(_Run):
    """`labels` are the consensus of its best jobs."""

    collection = "sweeps"

    @property
    def leaderboard(self) -> "pa.Table":
        return self.table("table")


def _parquet(content: bytes) -> "pa.Table":
    import pyarrow.parquet as pq

    return pq.ParquetFile(io.BytesIO(content)).read()


def _labels(index: CallerIndex | None, ids: Any, labels: Any, confidence: Any, warnings: list[str]) -> Labels:
    import numpy as np

    columns = {"id": np.asarray(ids, object), "label": np.asarray(labels), "confidence": confidence}
    if confidence is not None:
        columns["confidence"] = np.asarray(confidence)
    if index:
        columns = index.series(columns)
    return Labels(columns["id"], columns["label"], columns["confidence"], warnings)
