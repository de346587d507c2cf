"""Tensor CCA: directions whose product over all the views, not only over pairs, has the greatest mean."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods import on_embeddings
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem, Shape
from viewfuse_engine.methods.on_devices import DEVICES, SampleParams, sample
from viewfuse_engine.methods.parts import SweepLimit, Tolerance, sweeps
from viewfuse_engine.placement.embedded_centre import Linear

MAX_COMPONENTS = 300
# A product over more views than this is ruled by a few samples.
STEADY_VIEWS = 4


class Params(SampleParams):
    ridge: float = Field(
        1.0, ge=0, le=1000, description="Added to each view's covariance, times its mean variance."
    )
    rank: int | None = Field(None, ge=1, le=2000, description="The number of components; k by default.")
    random_starts: int = Field(
        2, ge=0, le=100, description="Tried beside the start from pairwise CCA. The best fit is kept."
    )
    max_iter: SweepLimit = 100
    tol: Tolerance = 1e-4


def fit(problem: Problem, params: Params) -> Fit:
    sampled, n = sample(problem, params)
    monitor, rank = problem.monitor, min(params.rank or problem.k, n)
    if len(problem.views) > STEADY_VIEWS:
        monitor.warn(f"With over {STEADY_VIEWS} views a few samples rule tcca's products. Compare with cca.")
    views = [solvers.whitening.whiten(view.data, MAX_COMPONENTS, params.ridge) for view in sampled]
    scores, rng = [view.scores for view in views], np.random.default_rng(problem.seed)
    tensor, runs = solvers.tensors.Moments(scores, problem.device), []
    starts: list[list[Floats]] = [
        [rng.standard_normal((z.shape[1], rank)) for z in scores] for _ in range(params.random_starts)
    ]
    for start in [_cluster_means(scores, rank, problem), *starts]:
        curve, model = monitor.restart(), solvers.cp.Decomposition(tensor, start, problem.device)
        for _ in sweeps(monitor, params.max_iter, params.tol):
            monitor.step(model.sweep())
        runs.append((model, curve))
    model, monitor.curve = max(runs, key=lambda run: run[1].values[-1])
    # Each view's image has columns of its own, so their sum is the images side by side.
    places = np.split(np.eye(len(views) * rank, dtype=np.float32), len(views))
    maps = [
        Linear(view.axes @ h @ place) for view, h, place in zip(views, model.factors, places, strict=True)
    ]
    found = on_embeddings.labelled(problem, params, maps, {"rank": rank, "sample_size": n})
    return replace(found, outputs=found.outputs | {"components": {"strength": np.abs(model.loadings[0])}})


def _cluster_means(scores: list[Floats], count: int, problem: Problem) -> list[Floats]:
    """Under k-means on a pairwise CCA of the views."""
    joined = np.hstack(scores)
    shared = joined @ solvers.eigen.right_singular(joined, max(count - 1, 1))[1].astype(np.float32)
    labels = solvers.lloyd.kmeans(shared, count, problem.seed, monitor=problem.monitor).labels
    return [solvers.centres.means(z, labels, np.zeros((count, z.shape[1]), np.float32)).T for z in scores]


def memory(shape: Shape, params: Params) -> int:
    """Each view's image is as wide as the whole embedding."""
    return (
        on_embeddings.memory(shape, params) + 8 * shape.n * (params.rank or shape.k) * len(shape.views) ** 2
    )


METHOD = Method(
    id="tcca",
    family="tensor",
    summary="Decomposes the whitened views' joint moment, and so finds what three or more views share even where "
    "no two correlate. One view of pure noise erases it. The paper ends at the embedding; k-means is added here.",
    reference="Luo, Tao, Ramamohanarao, Xu and Wen, Tensor canonical correlation analysis for multi-view dimension "
    "reduction, IEEE TKDE 2015",
    params=Params,
    capabilities=on_embeddings.capabilities(
        min_views=2,
        max_views=8,
        curve=CurveKind(name="explained squared norm", direction="increasing", monotone=True),
        devices=DEVICES,
    ),
    recipe="embedded",
    fit=fit,
    memory=memory,
)
