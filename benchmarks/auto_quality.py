"""How well `auto` clusters labelled data: as it is, with no k, with a bad view, and with parts missing.

python -m benchmarks.auto_quality {plain,no-k,bad-views,missing} DATA [--peers PYTHON] [--sets a,b]
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.harness import Api, Labelled, load, nmi, service, timed_job, upload

# The peers for missing views are quadratic or worse in the samples.
PEER_ROWS = 5_000


def run_peer(python: str, peer: str, data: Labelled) -> tuple[float, float]:
    """(NMI, seconds of its fit); NaN if it fails."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "present.npy", presence(data))
        for number, view in enumerate(data.views):
            (sp.save_npz if sp.issparse(view) else np.save)(folder / f"view{number:02}", view)
        script = Path(__file__).with_name("auto_peer.py")
        if subprocess.run([python, script, peer, folder, str(data.k)], capture_output=True).returncode:
            return np.nan, np.nan
        result = np.load(folder / "result.npz")
        return nmi(data.labels, result["labels"]), float(result["seconds"])


def presence(data: Labelled) -> np.ndarray:
    return np.ones((len(data.labels), len(data.views)), bool) if data.present is None else data.present


def scored(api: Api, data: Labelled) -> float:
    return nmi(data.labels, timed_job(api, upload(api, data), n_clusters=data.k).labels)


def plain(api: Api, data: Labelled, args: argparse.Namespace) -> dict[str, float]:
    """NMI over three seeds; the first seed's time; and its accuracy on the more and the less confident half."""
    dataset = upload(api, data)
    runs = [timed_job(api, dataset, n_clusters=data.k, seed=seed) for seed in range(3)]
    score = np.mean([nmi(data.labels, run.labels) for run in runs])
    classes = np.unique(data.labels, return_inverse=True)[1]
    matched = dict(zip(*linear_sum_assignment(-contingency_matrix(runs[0].labels, classes)), strict=True))
    right = np.array([matched.get(label) for label in runs[0].labels]) == classes
    unsure, sure = np.array_split(right[np.argsort(runs[0].confidence)], 2)
    row = {"nmi": score, "seconds": runs[0].seconds, "sure": sure.mean(), "unsure": unsure.mean()}
    if (recorded := args.data / "peers.json").exists():
        row["vs peer"] = score - max(json.loads(recorded.read_text())[data.name].values())
    if args.peers and len(data.labels) <= PEER_ROWS:
        row["NEMO"], row["NEMO s"] = run_peer(args.peers, "NEMO", data)
    return row


def no_k(api: Api, data: Labelled, _: argparse.Namespace) -> dict[str, float]:
    run = timed_job(api, upload(api, data))
    chosen = {"no k": nmi(data.labels, run.labels), "chosen": run.labels.max() + 1, "classes": data.k}
    return {"k given": scored(api, data), **chosen, "seconds": run.seconds}


def bad_views(api: Api, data: Labelled, _: argparse.Namespace) -> dict[str, float]:
    """NMI with each bad view added, and that view's weight over the least weight of a real one."""
    row = {"clean": scored(api, data)}
    for name, view, kind, present in _bad_views(data):
        present = np.column_stack([presence(data), present])
        worse = replace(data, views=[*data.views, view], kinds=[*data.kinds, kind], present=present)
        run = timed_job(api, upload(api, worse), n_clusters=data.k)
        weights = api.read(f"jobs/{run.job_id}/weights")["weights"]
        bad = weights.pop(f"v{len(data.views)}")
        row |= {name: nmi(data.labels, run.labels), f"{name} w": bad / max(min(weights.values()), 1e-9)}
    return row


def _bad_views(data: Labelled) -> Iterator[tuple[str, object, str, np.ndarray]]:
    rng, n = np.random.default_rng(0), len(data.labels)
    yield "narrow", rng.standard_normal((n, 5), np.float32), "features", np.ones(n, bool)
    yield "wide", rng.standard_normal((n, 2_000), np.float32), "features", np.ones(n, bool)
    for name, v in (("first", 0), ("last", -1)):
        order, view = rng.permutation(n), data.views[v]
        shuffled = view[order][:, order] if data.kinds[v] == "graph" else view[order]
        yield name, shuffled, data.kinds[v], presence(data)[order, v]


def missing(api: Api, data: Labelled, args: argparse.Namespace) -> dict[str, float]:
    """Half the samples lack some views; 85% lack the first; a fifth of the cells of dense views are empty."""
    rng, present = np.random.default_rng(0), presence(data)
    rare = present.copy()
    rare[:, 0] &= (rng.random(len(present)) < 0.15) | ~present[:, 1:].any(axis=1)
    holed = [v if sp.issparse(v) else np.where(rng.random(v.shape) < 0.2, np.nan, v) for v in data.views]
    half = replace(data, present=half_incomplete(present))
    row = {
        "whole": scored(api, data),
        "85% lack": scored(api, replace(data, present=rare)),
        "cells": scored(api, replace(data, views=holed)),
        "half": scored(api, half),
    }
    if args.peers:
        row |= {peer: run_peer(args.peers, peer, _unlinked(half))[0] for peer in ("NEMO", "EEIMVC")}
    return row


def half_incomplete(present: np.ndarray) -> np.ndarray:
    """Each of a random half of the samples keeps between one and all but one of its views."""
    rng, present = np.random.default_rng(0), present.copy()
    for row in rng.permutation(len(present))[: len(present) // 2]:
        own = rng.permutation(np.flatnonzero(present[row]))
        present[row, own[rng.integers(1, max(len(own), 2)) :]] = False
    return present


def _unlinked(data: Labelled) -> Labelled:
    """A node that a graph lacks takes its links with it, for the peers as for the service."""
    views = zip(data.views, data.kinds, presence(data).T, strict=True)
    return replace(data, views=[v[:, own] if kind == "graph" else v for v, kind, own in views])


def main() -> None:
    trials = {"plain": plain, "no-k": no_k, "bad-views": bad_views, "missing": missing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("data", type=Path, help="a folder of labelled data sets")
    parser.add_argument("--peers", help="a Python interpreter with imml installed")
    parser.add_argument(
        "--sets", type=lambda text: text.split(","), help="by default, those in peers.json or all"
    )
    args = parser.parse_args()
    recorded = args.data / "peers.json"
    every = (
        json.loads(recorded.read_text()) if recorded.exists() else [p.stem for p in args.data.glob("*.npz")]
    )
    rows = []
    with service() as api:
        for name in args.sets or sorted(every):
            data = load(args.data / f"{name}.npz")
            if args.trial == "missing" and len(data.labels) > PEER_ROWS:
                continue
            rows.append(trials[args.trial](api, data, args))
            if len(rows) == 1:
                print(" " * 26, *(f"{column:>9}" for column in rows[0]))
            print(f"{name:26}", *(f"{value:9.3f}" for value in rows[-1].values()), flush=True)
    table = np.array([[row.get(column, np.nan) for column in rows[0]] for row in rows], float)
    for name, summary in (("mean", np.nanmean), ("least", np.nanmin), ("sum", np.nansum)):
        print(f"{name:26}", *(f"{value:9.3f}" for value in summary(table, axis=0)))


if __name__ == "__main__":
    main()
