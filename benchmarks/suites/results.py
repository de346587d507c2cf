"""Downloading each result in each format, and the results that are made on request."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import orjson
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.figures import Beside
from benchmarks.inputs import Labelled, curved_mixture
from benchmarks.measuring import Measure, measure
from benchmarks.service import Service, service

SIZES = (1_000, 100_000, 1_000_000)
# An embedding of more rows is a gigabyte of text.
EMBEDDED = 100_000
WRITERS = {
    "json": lambda table: orjson.dumps(table.to_pydict()),
    "csv": lambda table: pyarrow.csv.write_csv(table, io.BytesIO()),
    "parquet": lambda table: pq.write_table(table, io.BytesIO()),
}
ON_REQUEST = ("clusters", "result", "stability", "comparison")

Timings = Iterator[tuple[str, Measure, Beside]]


def run(bench: Bench) -> None:
    with service(concurrency=1) as running:
        # The smallest job comes twice: first, to load the kernels.
        for position, data in enumerate(map(curved_mixture, (SIZES[0], *SIZES))):
            dataset_id = running.upload(data)
            figures = [*_on_request(running, dataset_id, data), *_downloads(running, dataset_id, data)]
            for case, *figure in figures if position else ():
                bench.figures.add(case, data.n, *figure)


def _downloads(running: Service, dataset_id: str, data: Labelled) -> Timings:
    job_id = running.api.run(dataset_id, n_clusters=data.k)
    # The command does not fetch embeddings.
    results = {"labels": running.interfaces} | (
        {"embedding": running.interfaces[:2]} if data.n <= EMBEDDED else {}
    )
    for result, interfaces in results.items():
        table = pq.read_table(pa.BufferReader(running.http.download(job_id, result, "parquet")))
        for format, write in WRITERS.items():
            floor = Beside("floor", "the writer alone", measure(partial(write, table), repeats=2))
            for interface in interfaces:
                download = partial(interface.download, job_id, result, format)
                yield f"{result} as {format}, {interface.name}", running.measure(download, repeats=2), floor


def _on_request(running: Service, dataset_id: str, data: Labelled) -> Timings:
    """Each is made by the first request for it, so each has a job of its own."""

    def first(read: Callable[[str], bytes]) -> tuple[Measure, Beside]:
        job = running.job(dataset_id, data, repeats=1)
        return running.measure(partial(read, job.value), repeats=1), Beside("floor", "the job", job)

    for result in ON_REQUEST:
        yield f"/{result}", *first(lambda job_id, r=result: running.http.read(f"jobs/{job_id}/{r}"))
    for interface in running.interfaces:
        report, floor = first(lambda job_id, by=interface: by.download(job_id, "report", "html"))
        report.score = len(report.value) / 1e6
        yield f"report (its score is MB), {interface.name}", report, floor
