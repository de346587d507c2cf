"""The tensor and deep methods on a GPU, beside the CPU. It times the engine alone, and the score is NMI."""

from typing import Any

import torch

from benchmarks import bare
from benchmarks.bench import Bench
from benchmarks.figures import Beside
from benchmarks.inputs import curved_mixture

EVERY_SAMPLE = {"sample_size": 10**9}
LARGE_NETWORK = {"hidden": [500, 500, 2000], "batch_size": 4096, "learning_rate": 0.001}
CASES: dict[str, dict[str, Any]] = {
    **{method: {} for method in ("contrastive-mvc", "bayesian-mtf", "tcca", "cp", "tucker")},
    "tcca, every sample": EVERY_SAMPLE,
    "bayesian-mtf, every sample": EVERY_SAMPLE,
    "shared-ae, a large network on every sample": EVERY_SAMPLE | LARGE_NETWORK,
}


def run(bench: Bench) -> None:
    if not torch.cuda.is_available():
        print("Left out: there is no GPU.")
        return
    print(torch.cuda.get_device_name())
    for device in ("cpu", "cuda"):
        bare.fit(curved_mixture(500), "contrastive-mvc", on=device, params={"steps": 2})
    for data in map(curved_mixture, (100_000, 1_000_000)):
        for case in filter(bench.wants, CASES):
            gpu, cpu = (
                bare.fit(data, case.partition(",")[0], on=on, params=CASES[case]) for on in ("cuda", "cpu")
            )
            bench.figures.add(case, data.n, gpu, Beside("peer", "the CPU", cpu))
