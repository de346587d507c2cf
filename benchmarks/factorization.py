"""The factorization methods: their quality, and their speed beside polyview's and scikit-learn's NMF.

python -m benchmarks.factorization DATA_FOLDER [--peer-python PYTHON] [--only quality,polyview,core,large]
"""

import argparse
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import scipy.sparse as sp
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.harness import Api, Labelled, load, nmi, service, timed_job, upload
from viewfuse_engine import solvers
from viewfuse_engine.errors import Cancelled
from viewfuse_engine.monitor import Monitor

ALIGNED = [
    *(("multinmf", {"loss": loss}) for loss in ("frobenius", "kl", "l21")),
    *(("conmf", {"regulariser": kind}) for kind in ("pair-wise", "cluster-wise")),
    *(
        (method, {})
        for method in ("gnmf", "mmnmf", "cim-nmf", "weighted-nmf", "weighted-conmf", "pvc", "mic")
    ),
    *((method, {}) for method in ("deep-semi-nmf", "deep-onmf", "dmf-mvc")),
]
INCOMPLETE = [(method, {}) for method in ("pvc", "mic", "weighted-conmf")]
REPEATS = 2


def quality(api: Api, folder: Path, seeds: int) -> None:
    print(f"\nUntuned, through the API, over {seeds} seeds: mean NMI, least NMI, least seconds")
    for name, methods in [
        ("handwritten", ALIGNED),
        ("bbc", ALIGNED),
        ("three_sources_incomplete", INCOMPLETE),
    ]:
        data = load(folder / f"{name}.npz")
        dataset_id = upload(api, data)
        for method, params in methods:
            spec = {"method": method, "params": params, "n_clusters": data.k}
            runs = [timed_job(api, dataset_id, seed=seed, **spec) for seed in range(seeds)]
            scores, seconds = [nmi(data.labels, run.labels) for run in runs], min(run.seconds for run in runs)
            title = " ".join([method, *params.values()])
            print(f"{name:26}{title:22}{np.mean(scores):7.3f}{min(scores):7.3f}{seconds:7.2f}", flush=True)


def polyview(api: Api, folder: Path, python: str) -> None:
    """Our time runs from submitting the job to holding its labels, and includes preparing the views."""
    data = load(folder / "handwritten.npz")
    runs = [
        timed_job(api, upload(api, data), method="multinmf", n_clusters=data.k) for _ in range(2 * REPEATS)
    ]
    ours = min(run.seconds for run in runs)
    print(f"\nhandwritten: multinmf {ours:.2f} s, NMI {nmi(data.labels, runs[0].labels):.3f}")
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(Path(scratch) / "views.npz", *data.views)
        for threads in sorted({1, os.cpu_count() or 1}):
            limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
            script = Path(__file__).with_name("factorization_peer.py")
            subprocess.run([python, script, scratch, str(data.k)], check=True, env=os.environ | limits)
            result = np.load(Path(scratch) / "result.npz")
            seconds, cpu = result["seconds"]
            print(
                f"  polyview, {threads} threads: {seconds:.2f} s ({cpu:.2f} of CPU), "
                f"NMI {nmi(data.labels, result['labels']):.3f}; {seconds / ours:.1f} times ours",
                flush=True,
            )


def documents(n: int, terms: int = 20_000, views: int = 3, k: int = 20, length: int = 100) -> Labelled:
    """Words follow Zipf's law. A fifth come from the document's topic, which each view confuses with one other."""
    rng = np.random.default_rng(0)
    labels, counts = rng.choice(k, n, p=rng.dirichlet(np.full(k, 8.0))), []
    zipf = 1 / np.arange(10, terms + 10)
    for _ in range(views):
        orders = np.array([rng.permutation(terms) for _ in range(k // 2 + 1)], np.int32)
        topics = np.where(rng.random((n, length)) < 0.2, 1 + (rng.permutation(k) // 2)[labels, None], 0)
        words = orders[topics, rng.choice(terms, (n, length), p=zipf / zipf.sum())]
        cells = np.repeat(np.arange(n, dtype=np.int32), length), words.ravel()
        counts.append(sp.csr_array((np.ones(words.size, np.float32), cells), shape=(n, terms)))
    return Labelled(f"documents_{n}", counts, ["features"] * views, labels)


def single_views(folder: Path) -> Iterator[tuple[str, Any, int]]:
    def tf_idf(counts: Any) -> Any:
        return sp.csr_array(TfidfTransformer().fit_transform(counts), dtype=np.float32)

    for name, view in [("handwritten", 3), ("hdigit", 0), ("bbc", 0), ("reuters_1200", 0), ("citeseer", 0)]:
        data = load(folder / f"{name}.npz")
        x = data.views[view]
        yield name, tf_idf(x) if sp.issparse(x) else x - x.min(), data.k
    yield "documents_20000", tf_idf(documents(20_000, views=1).views[0]), 10


def least_time(work: Callable[[], Any], clock: Callable[[], float]) -> tuple[float, Any]:
    times = []
    for _ in range(REPEATS):
        started = clock()
        outcome = work()
        times.append(clock() - started)
    return min(times), outcome


def against_scikit_learn(x: Any, rank: int, clock: Callable[[], float]) -> str:
    """Both begin at scikit-learn's own start, in single precision. It runs to its default stop."""
    first = NMF(rank, max_iter=1, random_state=0)
    w, h = first.fit_transform(x), first.components_

    model = NMF(rank, init="custom")
    their_time, their_w = least_time(lambda: model.fit_transform(x, W=w.copy(), H=h.copy()), clock)
    # Its own figure for the error is summed in single precision.
    target = solvers.terms.Term(solvers.operands.Data(x), their_w.T.copy(), model.components_).loss()

    def stop_at_target(monitor: Monitor) -> None:
        # Beyond seven digits, the objective is rounding.
        if monitor.curve.values[-1] <= target * (1 + 1e-7):
            raise Cancelled

    def ours() -> list[float]:
        term, monitor = (
            solvers.terms.Term(solvers.operands.Data(x), w.T.copy(), h.copy()),
            Monitor(stop_at_target),
        )
        with suppress(Cancelled):
            solvers.descent.descend([term.w, term.h], term.step, monitor, 1000, 0.0)
        return monitor.curve.values

    our_time, curve = least_time(ours, clock)
    excess = curve[-1] / target - 1
    verdict = f"{their_time / our_time:8.1f}" if excess <= 1e-7 else f"  settled {excess:.3%} above it"
    return f"{their_time:9.3f}{model.n_iter_:7}{our_time:9.3f}{len(curve):7}{verdict}"


def core(folder: Path, clock: Callable[[], float]) -> None:
    print("\nOne view: scikit-learn's NMF to its own stop, and ours to the same objective")
    print(f"{'':26}{'rank':>5}{'its s':>9}{'sweeps':>7}{'our s':>9}{'sweeps':>7}{'faster':>8}")
    with warnings.catch_warnings(action="ignore"):
        for name, x, k in single_views(folder):
            for rank in (k, 3 * k):
                title = f"{name} ({'sparse' if sp.issparse(x) else 'dense'})"
                print(f"{title:26}{rank:5}{against_scikit_learn(x, rank, clock)}", flush=True)


def large(api: Api, methods: list[str]) -> None:
    data = documents(100_000)
    print(f"\n100,000 documents, 3 views of 20,000 terms, {sum(v.nnz for v in data.views):,} non-zeros")
    for method in methods:
        run = timed_job(api, upload(api, data), method=method, n_clusters=data.k)
        print(
            f"{method:16}{run.seconds:7.1f} s  NMI {nmi(data.labels, run.labels):.3f}  "
            f"largest process so far {peak_bytes() / 1e9:.2f} GB",
            flush=True,
        )


def peak_bytes() -> int:
    """The highest resident memory that any of the service's processes has had. Linux only."""
    reports = [Path(f"/proc/{child.pid}/status").read_text() for child in psutil.Process().children(True)]
    return 1024 * max(int(text.split("VmHWM:")[1].split()[0]) for text in reports if "VmHWM:" in text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer-python", help="An interpreter that has polyview.")
    parser.add_argument("--only", default="quality,polyview,core,large", type=lambda text: text.split(","))
    parser.add_argument("--seeds", default=1, type=int)
    parser.add_argument("--large-methods", default="multinmf,pvc", type=lambda text: text.split(","))
    parser.add_argument("--cpu-time", action="store_true", help="Time `core` by CPU, for a busy machine.")
    args = parser.parse_args()
    if "core" in args.only:
        core(args.folder, time.process_time if args.cpu_time else time.perf_counter)
    if set(args.only) == {"core"}:
        return
    with service() as api:
        if "quality" in args.only:
            quality(api, args.folder, args.seeds)
        if "polyview" in args.only and args.peer_python:
            polyview(api, args.folder, args.peer_python)
        if "large" in args.only:
            large(api, args.large_methods)


if __name__ == "__main__":
    main()
