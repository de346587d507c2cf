"""Times the k-means, spectral and graph methods through HTTP, each beside a peer's version of it.

python -m benchmarks.methods_speed DATA PEER_PYTHON [--only coreg-spectral,snf,scale] [--inputs handwritten]

Our time runs from submitting the job to holding its labels, preparation included, and is the median of three
fresh uploads. `scale` runs every method that is linear in the samples on 100,000 of them.
"""

import argparse
import subprocess
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import scipy.sparse as sp

from benchmarks.auto_synthetic import curved_mixture
from benchmarks.harness import Api, Labelled, load, nmi, service, timed_job, upload

FAMILIES = ("k-means", "spectral", "subspace", "graph", "density")
# By method: its peer, and the samples and views of the larger input. Most peers' cost is cubic in the samples.
COMPARISONS = {
    "coreg-spectral": ("mvlearn-coreg", 4_000, 3),
    "rmkmc": ("polyview-kmeans", 10_000, 3),
    "co-em-kmeans": ("mvlearn-kmeans", 50_000, 2),
    "snf": ("snfpy", 3_000, 2),
    "cotrain-spectral": ("mvlearn-cotrain", 2_500, 2),
    "concat-kmeans": ("faiss", 1_000_000, 3),
}


def run_peer(python: str, peer: str, data: Labelled) -> tuple[np.ndarray, float]:
    """Its labels, and the seconds that it took."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        everyone = np.ones((len(data.labels), len(data.views)), bool)
        np.save(folder / "present.npy", everyone if data.present is None else data.present)
        for number, view in enumerate(data.views):
            (sp.save_npz if sp.issparse(view) else np.save)(folder / f"view{number}", view)
        script = Path(__file__).with_name("methods_peer.py")
        subprocess.run([python, script, peer, folder, str(data.k)], check=True, stdout=subprocess.DEVNULL)
        result = np.load(folder / "result.npz")
        return result["labels"], float(result["seconds"])


def run_ours(api: Api, method: str, data: Labelled, repeats: int = 3) -> tuple[np.ndarray, float]:
    runs = []
    for _ in range(repeats):
        dataset_id = upload(api, data)
        runs.append(timed_job(api, dataset_id, method=method, n_clusters=data.k))
        api.delete(f"/v1/datasets/{dataset_id}")
    return runs[0].labels, float(np.median([run.seconds for run in runs]))


def kmeans_error(data: Labelled, labels: np.ndarray) -> float:
    """Per sample, as the peer sees the data: z-scores, with each view scaled to a variance of 1."""
    members = sp.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
    shares = np.bincount(labels) / len(labels)
    error = 0.0
    for view in data.views:
        means = (members @ view) / (shares[:, None] * len(labels)) - view.mean(axis=0, dtype=np.float64)
        error += 1 - np.mean(shares @ means**2 / view.var(axis=0, dtype=np.float64))
    return error


def first_views(data: Labelled, count: int) -> Labelled:
    return replace(data, views=data.views[:count], kinds=data.kinds[:count], present=None)


def compare(api: Api, python: str, method: str, data: Labelled) -> None:
    peer = COMPARISONS[method][0]
    # mvlearn's k-means takes exactly two views.
    data = first_views(data, 2) if peer == "mvlearn-kmeans" else data
    (ours, seconds), (theirs, peer_seconds) = run_ours(api, method, data), run_peer(python, peer, data)
    line = (
        f"{method:17} {data.name:26} {seconds:7.3f} s, NMI {nmi(data.labels, ours):.3f} | "
        f"{peer:16} {peer_seconds:7.2f} s, NMI {nmi(data.labels, theirs):.3f} | {peer_seconds / seconds:6.1f} x"
    )
    if peer == "faiss":
        line += f" | squared error {kmeans_error(data, ours):.4f} against {kmeans_error(data, theirs):.4f}"
    print(line, flush=True)


def scale(api: Api) -> None:
    data = curved_mixture(100_000)
    for method in api.read("methods")["items"]:
        if method["family"] in FAMILIES and method["capabilities"]["max_samples"] is None:
            done, sizes = threading.Event(), []
            watcher = threading.Thread(target=watch_memory, args=(done, sizes))
            watcher.start()
            try:
                labels, seconds = run_ours(api, method["id"], data, repeats=1)
            finally:
                done.set()
                watcher.join()
            print(
                f"{method['id']:17} {data.name:26} {seconds:7.2f} s, NMI {nmi(data.labels, labels):.3f}, "
                f"largest process {max(sizes) / 1e9:.2f} GB",
                flush=True,
            )


def watch_memory(done: threading.Event, sizes: list[int]) -> None:
    processes = psutil.Process().children(recursive=True)
    while not done.wait(0.05):
        sizes += [process.memory_info().rss for process in processes if process.is_running()]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="A folder with handwritten.npz.")
    parser.add_argument("python", help="An interpreter with mvlearn, polyview, snfpy and faiss.")
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(COMPARISONS))
    parser.add_argument("--inputs", type=lambda text: text.split(","), default=["handwritten", "larger"])
    args = parser.parse_args()
    with service() as api:
        for method in args.only:
            if method == "scale":
                scale(api)
                continue
            # The first job of a kind loads its compiled kernels.
            run_ours(api, method, curved_mixture(600), repeats=1)
            if "handwritten" in args.inputs and method != "concat-kmeans":
                compare(api, args.python, method, load(args.data / "handwritten.npz"))
            if "larger" in args.inputs:
                _, samples, views = COMPARISONS[method]
                compare(api, args.python, method, first_views(curved_mixture(samples), views))


if __name__ == "__main__":
    main()
