"""How well `auto` clusters public data: as it is, with no k, with a bad view, and with parts missing."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.bench import Bench
from benchmarks.figures import Scores
from benchmarks.inputs import Labelled
from benchmarks.measuring import Measure
from benchmarks.service import Service, service

# The peers for missing views are quadratic or worse in the samples.
PEER_ROWS = 5_000


def run(bench: Bench) -> None:
    trials = {"plain": _plain, "no-k": _no_k, "bad-views": _with_bad_views, "missing": _missing}
    with service(concurrency=1) as running:
        for name, trial in trials.items():
            if bench.wants(name):
                scores = Scores(f"auto-{name}")
                for data in bench.real():
                    if name != "missing" or data.n <= PEER_ROWS:
                        scores.add(data.name, trial(running, data, bench))
                scores.summarise()


def _job(running: Service, data: Labelled, **spec: None) -> Measure:
    return running.job(running.upload(data), data, repeats=1, **spec)


def _plain(running: Service, data: Labelled, bench: Bench) -> dict[str, float]:
    """Means of three seeds; and the first's accuracy on its more and its less confident half."""
    dataset_id = running.upload(data)
    jobs = [running.job(dataset_id, data, repeats=1, seed=seed) for seed in range(3)]
    first = running.labelled(f"jobs/{jobs[0].value}")
    labels, classes = first["label"].to_numpy(), np.unique(data.labels, return_inverse=True)[1]
    matched = dict(zip(*linear_sum_assignment(-contingency_matrix(labels, classes)), strict=True))
    right = np.array([matched.get(label) for label in labels]) == classes
    unsure, sure = np.array_split(right[np.argsort(first["confidence"])], 2)
    score = np.mean([job.score for job in jobs])
    peer = max(bench.recorded.get(data.name, {}).values(), default=np.nan)
    row = {"NMI": score, "seconds": np.median([job.seconds for job in jobs]), "best peer": peer}
    return row | {"lead": score - peer, "sure": sure.mean(), "unsure": unsure.mean()}


def _no_k(running: Service, data: Labelled, _: Bench) -> dict[str, float]:
    job = _job(running, data, n_clusters=None)
    chosen = running.labels(f"jobs/{job.value}").max() + 1
    row = {"k given": _job(running, data).score, "no k": job.score, "chosen": chosen, "classes": data.k}
    return row | {"seconds": job.seconds}


def _with_bad_views(running: Service, data: Labelled, _: Bench) -> dict[str, float]:
    """NMI with each bad view added, and that view's weight over the least weight of a real one."""
    row = {"clean": _job(running, data).score}
    for name, view, kind, present in _bad_views(data):
        present = np.column_stack([data.presence, present])
        job = _job(
            running, replace(data, views=[*data.views, view], kinds=[*data.kinds, kind], present=present)
        )
        *real, bad = running.api.read(f"jobs/{job.value}/weights")["weights"].values()
        row |= {name: job.score, f"{name} w": bad / max(min(real), 1e-9)}
    return row


def _bad_views(data: Labelled) -> Iterator[tuple[str, object, str, np.ndarray]]:
    rng, n = np.random.default_rng(0), len(data.labels)
    yield "narrow", rng.standard_normal((n, 5), np.float32), "features", np.ones(n, bool)
    yield "wide", rng.standard_normal((n, 2_000), np.float32), "features", np.ones(n, bool)
    for name, v in (("first", 0), ("last", -1)):
        order, view = rng.permutation(n), data.views[v]
        shuffled = view[order][:, order] if data.kinds[v] == "graph" else view[order]
        yield name, shuffled, data.kinds[v], data.presence[order, v]


def _missing(running: Service, data: Labelled, bench: Bench) -> dict[str, float]:
    """Half the samples lack some views; 85% lack the first; a fifth of the cells of dense views are empty."""
    rng, rare = np.random.default_rng(0), data.presence.copy()
    rare[:, 0] &= (rng.random(data.n) < 0.15) | ~rare[:, 1:].any(axis=1)
    holed = [v if sp.issparse(v) else np.where(rng.random(v.shape) < 0.2, np.nan, v) for v in data.views]
    half = replace(data, present=_half_incomplete(data.presence))
    forms = {
        "whole": data,
        "85% lack": replace(data, present=rare),
        "cells": replace(data, views=holed),
        "half": half,
    }
    row = {name: _job(running, form).score for name, form in forms.items()}
    for peer in ("imml-nemo", "imml-eeimvc") if bench.peers else ():
        row[peer] = bench.peers.score(peer, _unlinked(half))
    return row


def _half_incomplete(present: np.ndarray) -> np.ndarray:
    """Each of a random half of the samples keeps between one and all but one of its views."""
    rng, present = np.random.default_rng(0), present.copy()
    for row in rng.permutation(len(present))[: len(present) // 2]:
        own = rng.permutation(np.flatnonzero(present[row]))
        present[row, own[rng.integers(1, max(len(own), 2)) :]] = False
    return present


def _unlinked(data: Labelled) -> Labelled:
    """A node that a graph lacks takes its links with it, for the peers as for the service."""
    views = zip(data.views, data.kinds, data.presence.T, strict=True)
    return replace(data, views=[v[:, own] if kind == "graph" else v for v, kind, own in views])
