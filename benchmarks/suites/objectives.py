"""Methods whose peers share an objective with them, and not a clustering. The score is that objective."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks import bare
from benchmarks.bench import Bench
from benchmarks.figures import Beside
from benchmarks.inputs import Labelled, curved_mixture, documents, wide
from benchmarks.measuring import Measure, measure
from benchmarks.peers.objectives import total_correlation
from benchmarks.peers.timing import at_best
from benchmarks.service import Service, service
from viewfuse_engine import solvers
from viewfuse_engine.errors import Cancelled
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.prepare.recipes import prepare

FOURIER, PIXELS = 0, 3

Pair = tuple[Measure, Beside]


def run(bench: Bench) -> None:
    with service(concurrency=1) as running:
        for data in [
            *(data.rows(slice(None, None, 2)) for data in bench.real("handwritten")),
            curved_mixture(2_000),
        ]:
            for method in ("cp", "tucker"):
                if bench.wants(case := f"{method}, graphs of {data.name}: explained share"):
                    bench.figures.add(case, data.n, *_on_graphs(bench, running, data, method))
        for n in (2_000, 20_000):
            if bench.wants(case := "cp, dense n x 100 x 20: explained share"):
                bench.figures.add(case, n, *_on_features(bench, running, (n, 100, 20)))
        pairs = [*(data.only([FOURIER, PIXELS]) for data in bench.real("handwritten")), *bench.real("hdigit")]
        for data in [*pairs, curved_mixture(20_000).only([0, 1])]:
            if bench.wants(case := f"dcca, {data.name}: held-out correlation"):
                bench.figures.add(case, data.n, *_correlation(bench, running, data))
    for name, x, k in _single_views(bench):
        for rank in (k, 3 * k):
            if bench.wants(case := f"NMF core, {name}, rank {rank}: % above its loss"):
                bench.figures.add(case, x.shape[0], *_to_the_same_loss(x, rank))


def _job(running: Service, data: Labelled, method: str, **params: Any) -> Measure:
    """Its score is the end of the curve. The first job of a kind loads torch and its kernels."""
    dataset_id = running.upload(data)
    running.job(dataset_id, data, repeats=1, method=method, params=params)
    job = running.job(dataset_id, data, method=method, params=params)
    return replace(job, score=running.api.read(f"jobs/{job.value}/convergence")["values"][-1])


def _on_graphs(bench: Bench, running: Service, data: Labelled, method: str) -> Pair:
    """Both get the same neighbour graphs: TensorLy as a dense tensor."""
    points = [prepare(view, "graph", data.k).data for view in bare.views(data)]
    graphs = [solvers.graphs.knn(solvers.neighbours.among(x, 15)) for x in points]
    ours = _job(running, replace(data, views=graphs, kinds=["graph"] * len(graphs)), method, regularisation=0)
    slices = [solvers.graphs.normalised(graph) for graph in graphs]
    if method == "tucker":
        slices = [(part + sp.eye_array(part.shape[0], dtype=np.float32)) / 2 for part in slices]
    tensor = np.stack([part.toarray() for part in slices], axis=2)
    if method == "tucker":
        ours.score /= np.square(tensor).sum(dtype=np.float64)
    return ours, Beside(
        "peer", "TensorLy", bench.peers.call("objectives", "decompose", method, tensor, data.k)
    )


def _on_features(bench: Bench, running: Service, shape: tuple[int, ...], rank: int = 10) -> Pair:
    rng = np.random.default_rng(0)
    factors = [rng.standard_normal((size, rank)) @ (np.eye(rank) + 0.1) for size in shape]
    tensor = np.einsum("ir,jr,vr->ijv", *factors, optimize=True)
    tensor = (tensor + tensor.std() * rng.standard_normal(shape)).astype(np.float32, order="C")
    tensor -= tensor.mean(axis=0)
    data = Labelled(
        "planted", list(tensor.transpose(2, 0, 1)), ["features"] * shape[2], np.arange(shape[0]) % rank
    )
    ours = _job(running, data, "cp", tensor="features")
    return ours, Beside("peer", "TensorLy", bench.peers.call("objectives", "decompose", "cp", tensor, rank))


def _correlation(bench: Bench, running: Service, data: Labelled) -> Pair:
    """The API does not serve each view's outputs, so the score comes from the same fit made here."""
    train, test = data.rows(slice(data.n * 4 // 5)), data.rows(slice(data.n * 4 // 5, None))
    model, outputs = bare.fit(train, "dcca").value.model, []
    for part in (train, test):
        views = [Prepared(view, model.transforms[view.name]) for view in bare.views(part)]
        outputs.append(list(model.rule.encoder.layers(model.rule.intake.stack(views, part.n)[0])))
    ours = replace(_job(running, train, "dcca"), score=total_correlation(*outputs))
    return ours, Beside(
        "peer", "cca-zoo", bench.peers.call("objectives", "dcca", train.views, test.views, data.k - 1)
    )


def _single_views(bench: Bench) -> Iterator[tuple[str, Any, int]]:
    real = bench.real("handwritten", "hdigit", "bbc", "reuters_1200", "citeseer")
    for data in [*real, wide(2_000), documents(20_000, views=1, k=10)]:
        x = data.views[PIXELS if data.name == "handwritten" else 0]
        x = (
            sp.csr_array(TfidfTransformer().fit_transform(x), dtype=np.float32)
            if sp.issparse(x)
            else x - x.min()
        )
        yield data.name, x, data.k


def _to_the_same_loss(x: Any, rank: int) -> Pair:
    """Both begin at scikit-learn's own start, in single precision. It runs to its default stop."""
    with warnings.catch_warnings(action="ignore"):
        first, model = NMF(rank, max_iter=1, random_state=0), NMF(rank, init="custom")
        w, h = first.fit_transform(x), first.components_
        theirs = at_best(lambda: model.fit_transform(x, W=w.copy(), H=h.copy()))
    # Its own figure for the error is summed in single precision.
    target = solvers.terms.Term(solvers.operands.Data(x), theirs.value.T.copy(), model.components_).loss()

    def stop_at_target(monitor: Monitor) -> None:
        # Beyond seven digits, the objective is rounding.
        if monitor.curve.values[-1] <= target * (1 + 1e-7):
            raise Cancelled

    def descend() -> float:
        term, monitor = (
            solvers.terms.Term(solvers.operands.Data(x), w.T.copy(), h.copy()),
            Monitor(stop_at_target),
        )
        with suppress(Cancelled):
            solvers.descent.descend([term.w, term.h], term.step, monitor, 1000, 0.0)
        return monitor.curve.values[-1]

    ours = measure(descend)
    return replace(ours, score=100 * (ours.value / target - 1)), Beside("peer", "scikit-learn", theirs)
