"""NMI of every method with its defaults on public data, and of the peers' versions."""

from contextlib import suppress

import numpy as np
import scipy.sparse as sp

from benchmarks.bench import Bench
from benchmarks.figures import Scores
from benchmarks.inputs import Labelled
from benchmarks.interfaces import Refused
from benchmarks.service import Service, service

KINDS = ("dense", "sparse", "graphs", "incomplete")
PEERS = {
    "concat-kmeans": "sklearn-kmeans",
    "concat-spectral": "sklearn-spectral",
    "coreg-spectral": "mvlearn-coreg",
    "cotrain-spectral": "mvlearn-cotrain",
    "co-em-kmeans": "mvlearn-kmeans",
    "rmkmc": "polyview-kmeans",
    "snf": "snfpy",
    "multinmf": "polyview-nmf",
}
# Where there is no record of a peer, it is run: mvlearn's co-training takes minutes on a larger set, and its
# k-means takes exactly two views.
RUN_ON = {"mvlearn-cotrain": lambda data: data.n <= 700, "mvlearn-kmeans": lambda data: len(data.views) == 2}
# A method that takes only a few views gets the widest; or of the digits, Fourier coefficients and pixels, as is usual.
PREFERRED_VIEWS = {"handwritten": [0, 3, 1, 2, 4, 5]}
# Methods with a limit on samples take minutes on larger sets.
QUADRATIC_ROWS = 2_500


def run(bench: Bench) -> None:
    sets = list(bench.real())
    with service() as running:
        methods = [method for method in running.api.read("methods")["items"] if bench.wants(method["id"])]
        # A network of networks needs a main graph, which no set has.
        methods = [method for method in methods if "main_graph" not in method["capabilities"]["relations"]]
        by_set = Scores("quality-by-set")
        for data in sets:
            by_set.add(data.name, _scores(running, methods, data))
    ours = {method["id"]: np.array([row[method["id"]] for row in by_set.rows.values()]) for method in methods}

    by_kind, kinds = Scores("quality-by-kind"), np.array([_kind(data) for data in sets])
    print("The sets of each kind:", {kind: int((kinds == kind).sum()) for kind in KINDS})
    for method, scores in ours.items():
        means = {kind: _mean(scores[kinds == kind]) for kind in KINDS}
        # Methods take different sets, so only the gap on the same sets compares them all.
        gap = _mean(scores - ours.get("auto", np.nan))
        by_kind.add(method, means | {"sets": np.isfinite(scores).sum(), "less auto": gap})

    beside = Scores("quality-beside-peers")
    for method in ours.keys() & PEERS.keys():
        theirs = np.array([_peer_score(bench, PEERS[method], data) for data in sets])
        both = np.isfinite(ours[method] + theirs)
        beside.add(
            method, {"ours": _mean(ours[method][both]), "peer": _mean(theirs[both]), "sets": both.sum()}
        )


def _scores(running: Service, methods: list[dict], data: Labelled) -> dict[str, float]:
    """NaN where a method does not take the set. The jobs run side by side, as none is timed."""
    dataset_id, jobs = running.upload(data), {}
    preferred = PREFERRED_VIEWS.get(data.name) or sorted(
        range(len(data.views)), key=lambda v: -data.views[v].shape[1]
    )
    for method in methods:
        can = method["capabilities"]
        spec = {
            "dataset_id": dataset_id,
            "method": method["id"],
            "n_clusters": None if can["n_clusters"] == "finds" else data.k,
            "views": [f"v{v:02}" for v in sorted(preferred[: can["max_views"]])],
        }
        if not can["max_samples"] or data.n <= QUADRATIC_ROWS:
            with suppress(Refused):
                jobs[method["id"]] = running.http.create("jobs", spec, wait=False)["id"]
    found = {method: data.nmi(running.labels(f"jobs/{job_id}")) for method, job_id in jobs.items()}
    return {method["id"]: found.get(method["id"], np.nan) for method in methods}


def _kind(data: Labelled) -> str:
    if not data.presence.all():
        return "incomplete"
    return "graphs" if "graph" in data.kinds else "sparse" if any(map(sp.issparse, data.views)) else "dense"


def _mean(scores: np.ndarray) -> float:
    taken = scores[np.isfinite(scores)]
    return taken.mean() if len(taken) else np.nan


def _peer_score(bench: Bench, peer: str, data: Labelled) -> float:
    if peer in RUN_ON:
        return bench.peers.score(peer, data) if bench.peers and RUN_ON[peer](data) else np.nan
    return bench.recorded.get(data.name, {}).get(peer, np.nan)
