"""Convex subspace learning: minimise sum_v ||X_v - P B_v||^2 / 2 + g (||P||^2 + max_v ||B_v||^2) / 2."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods import on_embeddings
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem
from viewfuse_engine.methods.parts import SweepLimit
from viewfuse_engine.methods.restarts import RestartParams
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.placement.embedded_centre import Linear

MAX_COMPONENTS = 300
# The multipliers move only once the factors have had this many sweeps to follow.
SWEEPS_PER_ASCENT = 5


class Params(RestartParams):
    shrinkage: float = Field(
        1.0,
        ge=1e-3,
        le=1,
        description="The paper's penalty, relative to the one that keeps about k directions.",
    )
    max_iter: SweepLimit = 300


def fit(problem: Problem, params: Params) -> Fit:
    bases = [solvers.whitening.principal(view.data, MAX_COMPONENTS) for view in problem.views]
    joined = np.hstack([basis.scores for basis in bases], dtype=np.float64) / problem.n**0.5
    widths = [basis.scores.shape[1] for basis in bases]
    to_scores, _ = factorise(joined.T @ joined, widths, problem.k, params, problem.monitor)
    parts = np.split(to_scores, np.cumsum(widths)[:-1])
    maps = [Linear((basis.axes @ part).astype(np.float32)) for basis, part in zip(bases, parts, strict=True)]
    return on_embeddings.labelled(problem, params, maps, {})


def factorise(
    covariance: Floats, widths: Sequence[int], k: int, params: Params, monitor: Monitor
) -> tuple[Floats, list[Floats]]:
    """M and each B_v, where the scores are P = X M. Only X^T X is needed, so a sweep costs nothing in n."""
    values, axes = np.linalg.eigh(covariance)
    spread, axes = np.sqrt(np.maximum(values[::-1], 1e-12)), axes[:, ::-1]
    # Without a gap below the first value, the penalty would remove every direction.
    threshold = np.clip(spread[k] if k < len(spread) else 0, 1e-3 * spread[0], 0.9 * spread[0])
    penalty = params.shrinkage * len(widths) ** 0.5 * threshold
    to_scores = axes[:, : 2 * k] / np.sqrt(spread[: 2 * k])
    identity, bounds = np.eye(to_scores.shape[1]), np.cumsum(widths)[:-1]
    multipliers, crossed = np.full(len(widths), 1 / len(widths)), covariance @ to_scores
    for sweep in range(1, params.max_iter + 1):
        gram = to_scores.T @ crossed
        parts = zip(multipliers, np.split(crossed, bounds), strict=True)
        loadings = [np.linalg.solve(gram + penalty * eta * identity, part.T) for eta, part in parts]
        joined = np.hstack(loadings)
        to_scores = np.linalg.solve(joined @ joined.T + penalty * identity, joined).T
        crossed, sizes = covariance @ to_scores, np.array([np.square(b).sum() for b in loadings])
        # With P at its optimum, the misfit and P's own penalty come to tr(X^T X) - <X^T P, B^T>.
        objective = (values.sum() - np.vdot(crossed, joined.T) + penalty * sizes.max()) / 2
        monitor.step(objective, gap=(gap := penalty * (sizes.max() - multipliers @ sizes) / 2))
        if sweep % SWEEPS_PER_ASCENT == 0:
            if gap <= 1e-5 * objective and solvers.lloyd.settled(monitor.curve.values, 1e-5):
                monitor.curve.converged = True
                break
            multipliers = np.maximum(multipliers * np.sqrt(sizes / sizes.max()), 1e-6)
            multipliers /= multipliers.sum()
    return to_scores, loadings


METHOD = Method(
    id="subspace",
    family="subspace",
    summary="k-means on low-rank scores shared by the views, under a penalty on the largest view's loadings, so that "
    "no view dominates. It solves the paper's convex problem in factored form, with 2k factors.",
    reference="Guo, Convex subspace representation learning from multi-view data, AAAI 2013",
    params=Params,
    capabilities=on_embeddings.capabilities(
        curve=CurveKind(name="misfit and penalty per sample", direction="decreasing", monotone=False)
    ),
    recipe="embedded",
    fit=fit,
    memory=on_embeddings.memory,
)
