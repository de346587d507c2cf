"""Each method that has a peer, beside its fastest one. The score is NMI."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.bench import Bench
from benchmarks.inputs import Labelled, curved_mixture, many_clusters, many_views, sparse, wide
from benchmarks.service import service

Input = tuple[Callable[[int], Labelled], int]


@dataclass
class Match:
    method: str
    peer: str
    # Besides `handwritten`. Most peers are cubic in the samples, which keeps these small.
    inputs: list[Input]
    views: int | None = None


def _shapes(n: int) -> list[Input]:
    return [(make, n) for make in (wide, many_views, many_clusters, sparse)]


MATCHES = [
    Match("auto", "imml-nemo", [(curved_mixture, 300), *_shapes(1_000)]),
    Match("auto", "sklearn-kmeans", [*_shapes(20_000), (curved_mixture, 1_000_000)]),
    Match("concat-kmeans", "faiss", [(curved_mixture, 300), *_shapes(20_000), (curved_mixture, 1_000_000)]),
    Match("concat-kmeans", "sklearn-kmeans", [(curved_mixture, 300), *_shapes(20_000)]),
    Match("concat-spectral", "sklearn-spectral", [(curved_mixture, 300), *_shapes(3_000)]),
    Match("co-em-kmeans", "mvlearn-kmeans", [*_shapes(3_000), (curved_mixture, 50_000)], views=2),
    Match("rmkmc", "polyview-kmeans", [*_shapes(500), (curved_mixture, 3_000)]),
    Match("coreg-spectral", "mvlearn-coreg", [*_shapes(500), (curved_mixture, 2_500)]),
    Match("cotrain-spectral", "mvlearn-cotrain", [*_shapes(300), (curved_mixture, 1_000)]),
    Match("snf", "snfpy", [*_shapes(500), (curved_mixture, 1_500)]),
    Match("cca", "cca-zoo", [*_shapes(2_000), (curved_mixture, 100_000)]),
    Match("multinmf", "polyview-nmf", [*_shapes(500), (curved_mixture, 5_000)]),
]


def run(bench: Bench) -> None:
    with service(concurrency=1) as running:
        for match in MATCHES:
            for data in [*bench.real("handwritten"), *(make(n) for make, n in match.inputs)]:
                if bench.wants(f"{match.method}, {data.name}, {match.peer}"):
                    data = data.only(range(match.views or len(data.views)))
                    dataset_id = running.upload(data)
                    # The first job of a kind loads its kernels, as the peer's libraries are loaded untimed.
                    running.job(dataset_id, data, repeats=1, method=match.method)
                    ours = running.job(dataset_id, data, method=match.method)
                    bench.figures.add(
                        f"{match.method}, {data.name}", data.n, ours, bench.peers.cluster(match.peer, data)
                    )
                    running.api.delete(f"/v1/datasets/{dataset_id}")
