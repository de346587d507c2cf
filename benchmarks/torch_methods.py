"""The tensor and deep methods: their quality, their speed beside TensorLy and cca-zoo, and CPU against GPU.

    python -m benchmarks.torch_methods DATA_FOLDER --peers PYTHON [--only quality cp tucker dcca devices]

The peers' interpreter needs tensorly and cca-zoo[deep]. Viewfuse's seconds are those of a whole job through the
API on a warm worker, labels included; only `devices` times the engine alone.
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from benchmarks import harness
from benchmarks.auto_synthetic import curved_mixture
from benchmarks.harness import Api, Labelled
from benchmarks.torch_peer import total_correlation
from tests.engine import support
from viewfuse_engine import fitting, solvers
from viewfuse_engine.methods import catalogue
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.prepare.recipes import prepare
from viewfuse_engine.spec import FitSpec, plan

PARTS = ("quality", "cp", "tucker", "dcca", "devices")
FOURIER, PIXELS, MORPHOLOGY = 0, 3, 5
VIEWS_OF_HANDWRITTEN = {
    "dcca": [FOURIER, PIXELS],
    "dccae": [FOURIER, PIXELS],
    "tcca": [FOURIER, PIXELS, MORPHOLOGY],
}
EVERY_SAMPLE = {"sample_size": 10**9}
# Without a GPU, only the first few are run.
ON_DEVICES = [
    ("contrastive-mvc", {}),
    ("bayesian-mtf", {}),
    ("tcca", {}),
    ("cp", {}),
    ("tucker", {}),
    ("tcca", EVERY_SAMPLE),
    ("bayesian-mtf", EVERY_SAMPLE),
    ("shared-ae", EVERY_SAMPLE | {"hidden": [500, 500, 2000], "batch_size": 4096, "learning_rate": 0.001}),
]
WITHOUT_GPU = 3


def subset(data: Labelled, views: list[int]) -> Labelled:
    return Labelled(data.name, [data.views[v] for v in views], ["features"] * len(views), data.labels)


def engine_views(data: Labelled) -> list[Any]:
    return [
        support.view(f"v{v}", x, kind) for v, (x, kind) in enumerate(zip(data.views, data.kinds, strict=True))
    ]


def job(api: Api, data: Labelled, method: str, **params: Any) -> harness.Run:
    return harness.timed_job(api, harness.upload(api, data), method=method, n_clusters=data.k, params=params)


def quality(api: Api, handwritten: Labelled, hdigit: Labelled) -> None:
    methods = [
        method.id for method in catalogue.all_methods().values() if "cuda" in method.capabilities.devices
    ]
    cases = [(subset(handwritten, VIEWS_OF_HANDWRITTEN.get(m, list(range(6)))), m, {}) for m in methods]
    cases += [(handwritten, "tucker", {"weights": "learned"}), (hdigit, "contrastive-mvc", {})]
    print("\n| method | data | views | NMI | seconds |\n|---|---|---|---|---|")
    for data, method, params in cases:
        run = job(api, data, method, **params)
        score = harness.nmi(data.labels, run.labels)
        print(
            f"| {method} {params or ''} | {data.name} | {len(data.views)} | {score:.3f} | {run.seconds:.2f} |"
        )


def beside(
    title: str, ours: dict[str, tuple[float, float]], python: str, method: str, rank: int, **arrays: Any
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "data.npz", **arrays)
        command = [python, Path(__file__).with_name("torch_peer.py"), method, path, str(rank)]
        peers = json.loads(subprocess.check_output(command))
    print(f"\n| {title} | score | seconds | times Viewfuse's |\n|---|---|---|---|")
    for name, (score, seconds) in (ours | peers).items():
        print(f"| {name} | {score:.5f} | {seconds:.2f} | {seconds / ours['Viewfuse'][1]:.1f} |", flush=True)


def on_graphs(api: Api, data: Labelled, method: str, python: str) -> None:
    """Both get the same neighbour graphs, of every other sample: TensorLy as a dense tensor."""
    data = replace(data, views=[x[::2] for x in data.views], labels=data.labels[::2])
    points = [prepare(view, "graph", data.k).data for view in engine_views(data)]
    graphs = [solvers.graphs.knn(solvers.neighbours.among(x, 15)) for x in points]
    run = job(api, replace(data, views=graphs, kinds=["graph"] * len(graphs)), method, regularisation=0)
    slices = [solvers.graphs.normalised(graph) for graph in graphs]
    if method == "tucker":
        slices = [(part + sp.eye_array(part.shape[0], dtype=np.float32)) / 2 for part in slices]
    tensor = np.stack([part.toarray() for part in slices], axis=2)
    last = api.read(f"jobs/{run.job_id}/convergence")["values"][-1]
    explained = last if method == "cp" else last / np.square(tensor).sum(dtype=np.float64)
    title = f"{method}: explained share of {data.name}'s graphs, {tensor.shape}"
    beside(title, {"Viewfuse": (explained, run.seconds)}, python, method, data.k, tensor=tensor)


def on_features(api: Api, python: str, shape: tuple[int, ...] = (5000, 100, 20), rank: int = 10) -> None:
    rng = np.random.default_rng(0)
    factors = [rng.standard_normal((size, rank)) @ (np.eye(rank) + 0.1) for size in shape]
    tensor = np.einsum("ir,jr,vr->ijv", *factors, optimize=True)
    tensor = (tensor + tensor.std() * rng.standard_normal(shape)).astype(np.float32, order="C")
    tensor -= tensor.mean(axis=0)
    data = Labelled("planted", list(tensor.transpose(2, 0, 1)), ["features"] * shape[2], np.arange(rank))
    run = job(api, data, "cp", tensor="features")
    explained = api.read(f"jobs/{run.job_id}/convergence")["values"][-1]
    title = f"cp: explained share of a dense planted tensor, {shape}"
    beside(title, {"Viewfuse": (explained, run.seconds)}, python, "cp", rank, tensor=tensor)


def correlation(api: Api, data: Labelled, python: str, short: int) -> None:
    """The API does not serve each view's outputs, so the score comes from the same fit made here."""
    cut = len(data.labels) * 4 // 5
    parts = [replace(data, views=[x[rows] for x in data.views]) for rows in (slice(cut), slice(cut, None))]
    ours = {}
    # The shorter run shows how soon the peers' score is passed.
    for name, params in {"Viewfuse": {}, f"Viewfuse, {short} steps": {"steps": short}}.items():
        model, outputs = support.fit(engine_views(parts[0]), "dcca", data.k, params=params).model, []
        for part in parts:
            views = [Prepared(view, model.transforms[view.name]) for view in engine_views(part)]
            outputs.append(
                list(model.rule.encoder.layers(model.rule.intake.stack(views, len(part.views[0]))[0]))
            )
        ours[name] = total_correlation(*outputs), job(api, parts[0], "dcca", **params).seconds
    arrays = {
        f"{name}{v}": x
        for name, part in zip(("train", "test"), parts, strict=True)
        for v, x in enumerate(part.views)
    }
    title = f"dcca: total correlation of {data.k - 1} on an unseen fifth of {data.name}"
    beside(title, ours, python, "dcca", data.k - 1, **arrays)


def devices(sizes: list[int]) -> None:
    def timed(data: Labelled, method: str, params: dict[str, Any], device: str) -> tuple[float, float]:
        views, n = engine_views(data), len(data.labels)
        planned = plan(FitSpec(method=method, n_clusters=data.k, params=params), support.summarise(views, n))
        started = time.perf_counter()
        labels = fitting.run(planned, views, n, Monitor(), device).labels
        return time.perf_counter() - started, harness.nmi(data.labels, labels)

    names = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    print("\nGPU:", torch.cuda.get_device_name() if "cuda" in names else "none, so only the CPU is timed")
    print(
        "\n| method | samples | seconds (NMI) on "
        + " | ".join(names)
        + " | gain |\n|---|---|---|"
        + "---|" * len(names)
    )
    for device in names:
        timed(curved_mixture(500), "contrastive-mvc", {"steps": 2}, device)
    for n in sizes:
        data = curved_mixture(n)
        for method, params in ON_DEVICES if "cuda" in names else ON_DEVICES[:WITHOUT_GPU]:
            runs = [timed(data, method, params, device) for device in names]
            cells = " | ".join(f"{seconds:.1f} ({score:.3f})" for seconds, score in runs)
            gain = f"{runs[0][0] / runs[1][0]:.1f}" if len(runs) > 1 else ""
            print(f"| {method} {params or ''} | {n:,} | {cells} | {gain} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="A folder with handwritten.npz and hdigit.npz.")
    parser.add_argument(
        "--peers", help="The peers' interpreter. Without it, cp, tucker and dcca are left out."
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sizes", nargs="+", type=int, default=[100_000, 1_000_000], help="For `devices`.")
    given = parser.parse_args()
    parts = {part for part in given.only if given.peers or part in ("quality", "devices")}
    if parts - {"devices"}:
        handwritten, hdigit = (harness.load(given.data / f"{name}.npz") for name in ("handwritten", "hdigit"))
        with harness.service(concurrency=1) as api:
            for method in ("cp", "tucker", "dgcca"):
                job(api, curved_mixture(500, 3), method)
            if "quality" in parts:
                quality(api, handwritten, hdigit)
            for method in sorted(parts & {"cp", "tucker"}):
                on_graphs(api, handwritten, method, given.peers)
            if "cp" in parts:
                on_features(api, given.peers)
            if "dcca" in parts:
                correlation(api, subset(handwritten, VIEWS_OF_HANDWRITTEN["dcca"]), given.peers, short=50)
                correlation(api, hdigit, given.peers, short=160)
    if "devices" in parts:
        devices(given.sizes)


if __name__ == "__main__":
    main()
