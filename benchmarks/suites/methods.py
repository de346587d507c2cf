"""Every method on every shape of input, at n and 10n samples. The floor is the engine's own part of the job."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from benchmarks.bench import Bench
from benchmarks.figures import Beside
from benchmarks.inputs import SHAPES, Labelled, curved_mixture
from benchmarks.interfaces import Interface, Refused
from benchmarks.measuring import Measure
from benchmarks.service import Service, service

SMALL = 150
# Methods with a limit on samples are quadratic or worse, and take minutes at the limit itself.
SHARE_OF_LIMIT = 3


def run(bench: Bench) -> None:
    with service(concurrency=1) as running:
        methods = running.api.read("methods")["items"]
        small = curved_mixture(SMALL, 3)
        for method in methods:
            for interface in running.interfaces:
                if bench.wants(case := f"{method['id']}, {interface.name}"):
                    bench.figures.add(case, SMALL, *timed(running, method, small, interface, repeats=2))
        for shape, (make, size) in SHAPES.items():
            made = cache(make)
            for method in methods:
                if bench.wants(case := f"{method['id']}, {shape}"):
                    for n in _sizes(method, size):
                        with suppress(Refused):
                            bench.figures.add(case, n, *timed(running, method, made(n)))


def _sizes(method: dict[str, Any], size: int) -> Iterator[int]:
    limit = method["capabilities"]["max_samples"]
    size = min(size, limit // SHARE_OF_LIMIT // 10 * 10) if limit else size
    yield from (size // 10, size)


def timed(
    running: Service, method: dict[str, Any], data: Labelled, by: Interface | None = None, repeats: int = 1
) -> tuple[Measure, Beside]:
    """With the method's defaults, on as many of the first views as it takes."""
    can = method["capabilities"]
    data = data.only(range(len(data.views))[: can["max_views"]])
    dataset_id = running.upload(data, **_main_graph(data) if "main_graph" in can["relations"] else {})
    k = None if can["n_clusters"] == "finds" else data.k
    try:
        job = running.job(dataset_id, data, by, repeats, method=method["id"], n_clusters=k)
    finally:
        running.api.delete(f"/v1/datasets/{dataset_id}")
    return job, Beside("floor", "the engine", Measure(running.engine_seconds(job.value)))


def _main_graph(data: Labelled) -> dict[str, Any]:
    """Each view is tied to the next."""
    return {"main_graph": [[f"v{v:02}", f"v{v + 1:02}"] for v in range(len(data.views) - 1)]}
