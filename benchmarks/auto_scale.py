"""How the time and memory of `auto` grow with the samples, through HTTP.

python -m benchmarks.auto_scale {mixture,rare,graph,customers} N [N ...] [--peers PYTHON]
"""

import argparse
import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from benchmarks import auto_synthetic
from benchmarks.auto_quality import run_peer
from benchmarks.harness import Api, Labelled, nmi, service, timed_job, upload

RARE_SHARE = 0.005


@contextmanager
def peak_memory(processes: list[psutil.Process]) -> Iterator[list[int]]:
    """Holds the largest resident size so far of any of the processes, mapped files included."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peak[0] = max(peak[0], *(process.memory_info().rss for process in processes))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def upload_customers(api: Api, table: pa.Table, data: Labelled) -> str:
    buffers = {name: io.BytesIO() for name in ("table.parquet", "basket.npz", "tickets.npz")}
    pq.write_table(table, buffers["table.parquet"])
    for name, view in zip(("basket.npz", "tickets.npz"), data.views, strict=True):
        sp.save_npz(buffers[name], view, compressed=False)
    return api.upload({name.split(".")[0]: (name, buffer.getvalue()) for name, buffer in buffers.items()})


def uploaded(api: Api, shape: str, n: int) -> tuple[str, Labelled, int]:
    """The dataset's id, the data, and its size in bytes."""
    if shape == "customers":
        table, data = auto_synthetic.customers(n)
        return (
            upload_customers(api, table, data),
            data,
            table.nbytes + sum(8 * view.nnz for view in data.views),
        )
    if shape == "graph":
        data = auto_synthetic.communities(n)
        return upload(api, data), data, 8 * data.views[0].nnz
    data = auto_synthetic.curved_mixture(n, rare_share=RARE_SHARE if shape == "rare" else None)
    return upload(api, data), data, sum(view.nbytes for view in data.views)


def measure(shape: str, n: int, peers: str | None) -> str:
    with service() as api:
        # The first job of a new installation compiles its kernels.
        warm_up, small, _ = uploaded(api, shape, 6_000)
        timed_job(api, warm_up, n_clusters=small.k)
        dataset, data, size = uploaded(api, shape, n)
        if not peers:
            data.views.clear()
        runners = [p for p in api.parts.all() if p.cmdline()[3:5] == ["viewfuse_worker.runner", "cpu"]]
        before = cpu_seconds(runners)
        with peak_memory(runners) as peak:
            run = timed_job(api, dataset, n_clusters=data.k)
        cpu = cpu_seconds(runners) - before
        timings = api.read(f"jobs/{run.job_id}/result")["timings"]
    report = (
        f"{data.name}: NMI {nmi(data.labels, run.labels):.3f} in {run.seconds:.2f} s "
        f"({timings['run']:.2f} s in the runner, {cpu:.2f} s of CPU); "
        f"runner {peak[0] / 1e9:.2f} GB for {size / 1e9:.2f} GB of data"
    )
    if shape == "rare":
        rare = data.labels == 0
        found = run.labels == np.bincount(run.labels[rare]).argmax()
        report += f"; rare cluster: recall {found[rare].mean():.3f}, precision {rare[found].mean():.3f}"
    if peers:
        score, seconds = run_peer(peers, "KMeans", data)
        report += f"; KMeans(n_init=10): NMI {score:.3f} in {seconds:.1f} s, {seconds / run.seconds:.1f} times as long"
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=["mixture", "rare", "graph", "customers"])
    parser.add_argument("sizes", type=int, nargs="+")
    parser.add_argument(
        "--peers", help="a Python interpreter with scikit-learn and pandas, to run k-means beside"
    )
    args = parser.parse_args()
    for n in args.sizes:
        print(measure(args.shape, n, args.peers), flush=True)


if __name__ == "__main__":
    main()
