"""What the service adds to the bare engine call, through each interface."""

from benchmarks import bare
from benchmarks.bench import Bench
from benchmarks.figures import Beside
from benchmarks.inputs import curved_mixture, sparse, wide
from benchmarks.service import service

CASES = [
    ("auto", lambda n: curved_mixture(n, 3), [150, 1_500]),
    ("auto", curved_mixture, [100_000, 1_000_000]),
    ("concat-kmeans", curved_mixture, [100_000, 1_000_000]),
    ("auto", wide, [2_000, 20_000]),
    ("auto", sparse, [100_000, 1_000_000]),
]


def run(bench: Bench) -> None:
    with service(concurrency=1) as running:
        for method, make, sizes in CASES:
            for data in map(make, sizes):
                if bench.wants(case := f"{method}, {data.name}"):
                    dataset_id = running.upload(data)
                    # Both sides load the method's kernels first.
                    running.job(dataset_id, data, repeats=1, method=method)
                    floor = min((bare.fit(data, method) for _ in range(2)), key=lambda run: run.seconds)
                    for interface in running.interfaces:
                        job = running.job(dataset_id, data, interface, method=method)
                        bench.figures.add(
                            f"{case}, {interface.name}", data.n, job, Beside("floor", "the engine", floor)
                        )
                    running.api.delete(f"/v1/datasets/{dataset_id}")
