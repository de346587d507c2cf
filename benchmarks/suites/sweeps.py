"""A sweep's time beside its jobs' own, what a second worker gains, and how good the label-free pick is."""

from functools import partial

import numpy as np

from benchmarks.bench import Bench
from benchmarks.figures import Beside, Scores
from benchmarks.inputs import Labelled, curved_mixture
from benchmarks.measuring import Measure
from benchmarks.service import Service, service
from viewfuse import Client

METHODS = [
    *("auto", "concat-kmeans", "weighted-kmeans", "rmkmc", "co-em"),
    *("average-graph", "concat-spectral", "coreg-spectral", "mse", "cca"),
]
GRID = {"methods": METHODS, "n_clusters": [19, 20, 21], "seeds": [0, 1]}


def run(bench: Bench) -> None:
    for workers in (1, 2):
        if bench.wants(case := f"60 jobs, {workers} one-thread worker{'s' * (workers > 1)}"):
            with service(cores=1, concurrency=workers) as running:
                _times(bench, running, case, workers)
    if bench.data and bench.wants("pick"):
        with service() as running:
            for title, factors in (("k-given", [1]), ("k-swept", [0.6, 1, 1.5, 2])):
                scores = Scores(f"sweeps-{title}")
                for data in bench.real():
                    scores.add(
                        data.name, _quality(running, data, [max(2, round(f * data.k)) for f in factors])
                    )
                scores.summarise()


def _times(bench: Bench, running: Service, case: str, workers: int) -> None:
    client = Client(running.api.url)
    interfaces = {
        "HTTP": lambda dataset_id: running.http.create("sweeps", {"dataset_id": dataset_id} | GRID),
        "client": lambda dataset_id: client.sweep(client.dataset(dataset_id), **GRID).info,
    }
    # This loads each method's kernels.
    interfaces["HTTP"](running.upload(curved_mixture(1_000)))
    for data in map(curved_mixture, (1_000, 10_000)):
        for name, sweep in interfaces.items():
            found = running.measure(partial(sweep, running.upload(data)), repeats=1)
            own = sum(map(running.engine_seconds, found.value["job_ids"])) / workers
            bench.figures.add(f"{case}, {name}", data.n, found, Beside("floor", "the engine", Measure(own)))


def _quality(running: Service, data: Labelled, counts: list[int]) -> dict[str, float]:
    """NMI. `auto` is its best-ranked candidate. The service never has the labels."""
    request = {"dataset_id": running.upload(data), "methods": METHODS, "n_clusters": counts}
    path = f"sweeps/{running.http.create('sweeps', request)['id']}"
    rows = [
        row
        for row in running.api.read(f"{path}/table", by="candidate")["items"]
        if row["status"] == "succeeded"
    ]
    each = [data.nmi(running.labels(f"jobs/{row['job_id']}")) for row in rows]
    row = {
        "pick": each[0],
        "median": np.median(each),
        "best": max(each),
        "consensus": data.nmi(running.labels(path)),
    }
    return row | {"auto": each[[row["method"] for row in rows].index("auto")]}
