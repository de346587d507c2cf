"""A running service, and labelled data uploaded to it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from benchmarks.inputs import Labelled, curved_mixture
from benchmarks.interfaces import ByClient, ByCommand, ByHttp, Interface
from benchmarks.measuring import REPEATS, Measure, measure
from tests import stack
from tests.stack import Api


class Service:
    def __init__(self, api: Api, scratch: Path) -> None:
        self.api, self.scratch = api, scratch
        self.http = ByHttp(api)
        self.interfaces: list[Interface] = [self.http, ByClient(api.url), ByCommand(api.url, scratch)]
        self._tiny = self.upload(curved_mixture(30, 2))

    def measure(self, call: Callable[[], Any], **options: Any) -> Measure:
        """The memory is that of the service's busiest process."""
        return measure(call, [part.pid for part in self.api.parts.all()], **options)

    def save(self, data: Labelled) -> list[Path]:
        """A file a view, named v00, v01, ..."""
        paths = []
        for number, (view, kind) in enumerate(zip(data.views, data.kinds, strict=True)):
            if not (present := data.presence[:, number]).all():
                view = view[present][:, present] if kind == "graph" else view[present]
            paths.append(self.scratch / f"v{number:02}.{'npz' if sp.issparse(view) else 'npy'}")
            sp.save_npz(paths[-1], view, compressed=False) if sp.issparse(view) else np.save(paths[-1], view)
        return paths

    def upload(self, data: Labelled, **options: Any) -> str:
        paths = self.save(data)
        views: dict[str, Any] = {
            path.stem: {"kind": kind} for path, kind in zip(paths, data.kinds, strict=True)
        }
        if not data.presence.all():
            for view, present in zip(views.values(), data.presence.T, strict=True):
                view["ids"] = [str(row) for row in np.flatnonzero(present)]
        dataset_id = self.http.upload(paths, {"views": views} | options)
        for path in paths:
            path.unlink()
        return dataset_id

    def forget(self) -> None:
        """A runner keeps its last dataset prepared. With `concurrency=1`, this makes the next job start afresh."""
        self.api.run(self._tiny, method="concat-kmeans", n_clusters=2)

    def job(
        self,
        dataset_id: str,
        data: Labelled,
        by: Interface | None = None,
        repeats: int = REPEATS,
        **spec: Any,
    ) -> Measure:
        """From submitting a job to holding its labels. The value is the job's id, and the score its NMI."""
        spec = {"n_clusters": data.k} | spec
        found = self.measure(
            lambda: (by or self.http).fit(dataset_id, spec), before=self.forget, repeats=repeats
        )
        found.value, content = found.value
        found.score = data.nmi(by_row(content)["label"].to_numpy())
        return found

    def labels(self, path: str) -> np.ndarray:
        return self.labelled(path)["label"].to_numpy()

    def labelled(self, path: str) -> pa.Table:
        return by_row(self.http.read(f"{path}/labels", "parquet"))

    def engine_seconds(self, job_id: str) -> float:
        timings = self.api.read(f"jobs/{job_id}/result", scores=False)["timings"]
        return timings["prepare"] + timings["fit"]


def by_row(parquet: bytes) -> pa.Table:
    table = pq.read_table(pa.BufferReader(parquet))
    return table.take(np.argsort(table["id"].cast(pa.int64())))


@contextmanager
def service(**settings: Any) -> Iterator[Service]:
    """A fresh `viewfuse serve`. `settings` are its VIEWFUSE_ variables, in lower case."""
    with tempfile.TemporaryDirectory() as folder, stack.serve(Path(folder) / "data", **settings) as api:
        api.timeout = 660
        yield Service(api, Path(folder))
