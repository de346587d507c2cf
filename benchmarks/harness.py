"""What the benchmarks share: labelled data, a running service, and a timed job.

Run a benchmark from the repository's root, as `python -m benchmarks.NAME`.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import normalized_mutual_info_score as nmi

from tests import stack
from tests.stack import Api, body

__all__ = ["Api", "Labelled", "Run", "load", "nmi", "service", "timed_job", "upload"]

WAIT = {"Prefer": "wait=600"}


@dataclass
class Labelled:
    """`present` is n x views, False where a sample lacks a view. `kinds` are `features` or `graph`."""

    name: str
    views: list[Any]
    kinds: list[str]
    labels: np.ndarray
    present: np.ndarray | None = None

    @property
    def k(self) -> int:
        return len(np.unique(self.labels))


@dataclass
class Run:
    """`seconds` run from submitting the job to holding its labels, which are in the order of the rows."""

    job_id: str
    labels: np.ndarray
    confidence: np.ndarray | None
    seconds: float


def load(path: Path) -> Labelled:
    """Read one data set, in the format that docs/benchmarks.md gives."""
    archive = np.load(path)

    def view(key: str) -> Any:
        if key in archive:
            return archive[key].astype(np.float32)
        parts = tuple(archive[f"{key}_{part}"] for part in ("data", "indices", "indptr"))
        return sp.csr_array(parts, shape=tuple(archive[f"{key}_shape"]), dtype=np.float32)

    kinds = archive["kinds"].tolist()
    views = [view(f"view{number}") for number in range(len(kinds))]
    return Labelled(path.stem, views, kinds, archive["labels"], archive.get("present"))


@contextmanager
def service(**settings: Any) -> Iterator[Api]:
    """A fresh `viewfuse serve`. `settings` are its VIEWFUSE_ variables, in lower case."""
    with tempfile.TemporaryDirectory() as folder, stack.serve(Path(folder) / "data", **settings) as api:
        api.timeout = 660
        yield api


def upload(api: Api, data: Labelled) -> str:
    """The views are named v0, v1, ... A worker keeps its last dataset prepared: upload afresh for each timing."""
    with tempfile.TemporaryFile() as buffer:
        uploads, options = [], {}
        for number, (view, kind) in enumerate(zip(data.views, data.kinds, strict=True)):
            name = f"v{number}"
            options[name] = {"kind": kind}
            if data.present is not None and not data.present.all():
                rows = np.flatnonzero(data.present[:, number])
                view = view[rows][:, rows] if kind == "graph" else view[rows]
                options[name]["ids"] = [str(row) for row in rows]
            buffer.seek(0)
            buffer.truncate()
            sp.save_npz(buffer, view, compressed=False) if sp.issparse(view) else np.save(buffer, view)
            buffer.seek(0)
            filename = name + (".npz" if sp.issparse(view) else ".npy")
            blocks = iter(lambda: buffer.read(1 << 20), b"")
            uploads.append(
                {
                    "id": body(api.post("/v1/uploads", params={"filename": filename}, content=blocks), 201)[
                        "id"
                    ]
                }
            )
    request = {"uploads": uploads, "options": {"views": options}}
    dataset = body(api.post("/v1/datasets/from-uploads", json=request, headers=WAIT), 201)
    for sent in uploads:
        api.delete(f"/v1/uploads/{sent['id']}")
    return dataset["id"]


def timed_job(api: Api, dataset_id: str, **spec: Any) -> Run:
    """Raises RuntimeError if the job is refused or fails."""
    started = time.perf_counter()
    job = api.post("/v1/jobs", json={"dataset_id": dataset_id, **spec}, headers=WAIT).json()
    if job["status"] != "succeeded":
        raise RuntimeError(json.dumps(job.get("error", job)))
    reply = api.read(f"jobs/{job['id']}/labels")
    seconds = time.perf_counter() - started
    order = np.argsort(np.array(reply["ids"], int))
    confidence = reply["confidence"] and np.array(reply["confidence"])[order]
    return Run(job["id"], np.array(reply["labels"])[order], confidence, seconds)
