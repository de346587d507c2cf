"""Discriminatively embedded k-means: each view is projected on the directions that best separate the clusters."""

from typing import Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.methods import on_centres
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Weights
from viewfuse_engine.methods.on_centres import Run, SweepParams
from viewfuse_engine.methods.parts import Gamma, sweeps
from viewfuse_engine.placement.nearest_centre import NearestCentre

MEANING = "Each view's coefficient in the objective. It grows as the projected view's clusters get tighter."


class Params(SweepParams):
    weighting: Literal["root", "power"] = Field(
        "root", description="`root` sums the roots of the views' errors (2017); `power` uses `gamma` (2016)."
    )
    gamma: Gamma = 5.0
    components: int | None = Field(
        None,
        ge=1,
        le=300,
        description="Principal components kept of each view; by default max(30, 3k), within n / 5.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    k = problem.k
    rank = params.components or max(1, min(max(30, 3 * k), max(problem.n // 5, k - 1)))
    whitened = [solvers.whitening.whiten(view.data, rank) for view in problem.views]
    blocks = [view.scores for view in whitened]

    def run(start: Ints) -> Run:
        state = solvers.weighted_lloyd.Clustering(blocks, start, k)
        for _ in sweeps(problem.monitor, params.max_iter, params.tol):
            sizes = np.bincount(state.labels, minlength=k) / problem.n
            axes, errors = zip(*(_discriminants(centres, sizes) for centres in state.centres), strict=True)
            if params.weighting == "root":
                weights, objective = solvers.weighting.root(np.array(errors))
            else:
                weights, objective = solvers.weighting.power(np.array(errors), params.gamma)
            problem.monitor.step(objective)
            centres = [c @ w for c, w in zip(state.centres, axes, strict=True)]
            acting = weights / [w.shape[1] for w in axes]
            parts = zip(blocks, axes, centres, acting / acting.max(), strict=True)
            state.relabel(
                np.sum(
                    [float(a) * solvers.centres.squared_distances(x @ w, c) for x, w, c, a in parts], axis=0
                )
            )
            state.recentre()
        # The rule projects rows that are not centred, so the centres take up the offset.
        maps = [view.axes @ w for view, w in zip(whitened, axes, strict=True)]
        centres = [c + view.offset @ w for c, view, w in zip(centres, whitened, axes, strict=True)]
        return Run(objective, NearestCentre(centres, acting, maps=maps), Weights("learned", weights, MEANING))

    return on_centres.best_run(problem, params, run, used={"components": rank})


def _discriminants(centres: Floats, shares: Floats) -> tuple[Floats, float]:
    """The k - 1 directions of least within-cluster variance, and that variance's mean.

    A whitened view has variance 1 in every direction, so these are the directions in which the centres spread.
    """
    _, spread, axes = np.linalg.svd(centres * np.sqrt(shares)[:, None], full_matrices=False)
    width = min(len(centres) - 1, centres.shape[1])
    return axes[:width].T.astype(np.float32), float(1 - np.mean(spread[:width] ** 2))


METHOD = Method(
    id="dekm",
    family="k-means",
    summary="Alternates k-means with a projection of each view on the directions that separate the clusters, and "
    "learns view weights. Unlike the paper, views are first reduced and whitened, and errors are per dimension.",
    reference="Xu, Han and Nie, Discriminatively embedded k-means for multi-view clustering, CVPR 2016",
    params=Params,
    capabilities=on_centres.capabilities("weighted error in the projections"),
    recipe="embedded",
    fit=fit,
    memory=on_centres.memory,
)
