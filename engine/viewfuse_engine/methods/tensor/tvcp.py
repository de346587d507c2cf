"""CP over views that are steps in time, with loadings that stay level between change points."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.methods import on_slices
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Table
from viewfuse_engine.methods.on_slices import Model, SliceParams

# A jump of less than this share of a cluster's peak activity is not listed.
LEAST_JUMP = 0.1


class Params(SliceParams):
    smoothness: float = Field(
        0.3,
        ge=0,
        le=1000,
        description="The cost of a jump in a loading, in units of the loadings' root mean square without it. "
        "Higher gives fewer change points.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    model = Model.of(problem, params, normalised=False)
    model.solve()
    model.solve(params.smoothness * float(np.sqrt(np.square(model.decomposition.loadings).mean())))
    found = model.labelled()
    activity = _activity(model, found.labels)
    outputs = {
        "activity": model.by_view("cluster", "activity", activity),
        "change_points": _change_points(problem, activity),
    }
    return replace(found, outputs=found.outputs | outputs)


def _activity(model: Model, labels: Ints) -> Floats:
    """Views x clusters, each with a peak of 1: the model's links inside a cluster, or its distance from the mean."""
    (u, b), loadings = model.decomposition.factors, model.decomposition.loadings
    empty = np.zeros((labels.max() + 1, u.shape[1]), np.float32)
    centres = solvers.centres.means(u, labels, empty)
    if model.params.tensor == "graphs":
        levels = np.maximum(loadings @ (centres * solvers.centres.means(b, labels, empty)).T, 0)
    else:
        scores = loadings[:, None] * centres
        levels = np.sqrt(np.abs((scores @ (b.T @ b) * scores).sum(axis=2)))
    return levels / np.maximum(levels.max(axis=0), 1e-30)


def _change_points(problem: Problem, activity: Floats) -> Table:
    """Largest first. `view` is the first at the new level."""
    jumps = np.diff(activity, axis=0)
    steps, clusters = np.nonzero(np.abs(jumps) >= LEAST_JUMP)
    order = np.argsort(-np.abs(jumps[steps, clusters]), kind="stable")
    steps, clusters = steps[order], clusters[order]
    names = np.array([view.name for view in problem.views])
    return {"cluster": clusters, "view": names[steps + 1], "jump": jumps[steps, clusters]}


METHOD = Method(
    id="tvcp",
    family="tensor",
    summary="cp for views that are steps in time, in the dataset's order, with a penalty on each jump of a "
    "component's loading. The outputs `activity` and `change_points` show when each cluster is active. The "
    "factors have unit length, without which the published penalty has no effect.",
    reference="Chen et al., as given by equation 20 of the survey New approaches in multi-view clustering",
    params=Params,
    capabilities=on_slices.capabilities("explained share less penalty", min_views=2),
    recipe=on_slices.recipe,
    fit=fit,
    memory=on_slices.memory,
    check=on_slices.check,
)
