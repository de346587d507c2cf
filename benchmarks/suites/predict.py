"""Placing new samples, from files to labels. The floor is the model's own call on arrays in memory."""

from functools import partial

import numpy as np

from benchmarks import bare
from benchmarks.bench import Bench
from benchmarks.figures import Beside
from benchmarks.inputs import Labelled, curved_mixture
from benchmarks.measuring import Measure, measure, seconds
from benchmarks.service import Service, service
from tests.stack import body
from viewfuse_engine.monitor import Monitor

FITTED = 5_000
SIZES = (1, 100_000, 1_000_000)


def run(bench: Bench) -> None:
    everyone = curved_mixture(FITTED + SIZES[-1])
    fitted = _rows(everyone, 0, FITTED)
    model = bare.fit(fitted).value.model
    with service() as running:
        dataset_id = running.upload(fitted)
        job_id = running.api.run(dataset_id, n_clusters=fitted.k)
        if bench.wants("one row"):
            _one_row(bench, running, job_id, _rows(everyone, FITTED, 1))
        for new in (_rows(everyone, FITTED, n) for n in SIZES if bench.wants("auto, interfaces")):
            floor = Beside(
                "floor", "the model", measure(partial(model.predict, bare.views(new), new.n, Monitor()))
            )
            paths = running.save(new)
            for interface in running.interfaces:
                placed = running.measure(partial(interface.predict, job_id, paths))
                bench.figures.add(f"auto, from files, {interface.name}", new.n, placed, floor)
            bench.figures.add(
                "auto, by dataset id", new.n, _by_id(running, job_id, running.upload(new)), floor
            )
        _every_method(bench, running, everyone)


def _rows(data: Labelled, start: int, n: int) -> Labelled:
    return data.rows(slice(start, start + n))


def _by_id(running: Service, job_id: str, dataset_id: str) -> Measure:
    def place() -> bytes:
        job = running.http.create(f"jobs/{job_id}/predict", {"dataset_id": dataset_id})
        return running.http.download(job["id"], "labels", "parquet")

    return running.measure(place, repeats=2)


def _one_row(bench: Bench, running: Service, job_id: str, new: Labelled) -> None:
    api, row = running.api, {"views": {f"v{v:02}": view.tolist() for v, view in enumerate(new.views)}}

    def add(case: str) -> None:
        times = [seconds(lambda: body(api.post(f"/v1/jobs/{job_id}/predict", json=row))) for _ in range(200)]
        for share in (50, 95):
            bench.figures.add(f"{case}, p{share}", 1, Measure(np.percentile(times, share)))

    add("one row as JSON")
    fits = [api.submit_endless() for worker in api.read("workers")["items"] if worker["queue"] == "cpu"]
    add("one row while fits use every core")
    for fit in fits:
        api.delete(f"/v1/jobs/{fit}")


def _every_method(bench: Bench, running: Service, everyone: Labelled) -> None:
    fitted, *batches = (
        _rows(everyone.only([0, 1]), start, n) for start, n in ((0, 500), (FITTED, 2_000), (FITTED, 20_000))
    )
    dataset_id, *batch_ids = map(running.upload, (fitted, *batches))
    for method in running.api.read("methods")["items"]:
        can = method["capabilities"]
        if can["predict"] and bench.wants(case := f"{method['id']}, 2 views, by dataset id"):
            k = None if can["n_clusters"] == "finds" else fitted.k
            job_id = running.api.run(dataset_id, method=method["id"], n_clusters=k)
            for batch, batch_id in zip(batches, batch_ids, strict=True):
                bench.figures.add(case, batch.n, _by_id(running, job_id, batch_id))
