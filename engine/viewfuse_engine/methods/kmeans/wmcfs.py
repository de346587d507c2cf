"""WMCFS: minimise sum_v d_v [mu_v^gamma sum_j t_vj^2 E_vj + beta sum_j t_vj^2], with E a column's error."""

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Ints
from viewfuse_engine.methods import on_centres
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Weights
from viewfuse_engine.methods.on_centres import Run, SweepParams
from viewfuse_engine.methods.parts import Floor, Gamma, sweeps

MEANING = "Each view's coefficient in the distance. It grows as the view's weighted error falls."


class Params(SweepParams):
    gamma: Gamma = 5.0
    beta: float = Field(
        3.0,
        ge=1e-4,
        le=1e9,
        description="Larger values even out the feature weights. It is relative to a column's variance at equal "
        "view weights.",
    )
    floor: Floor = 0.5


def fit(problem: Problem, params: Params) -> Fit:
    blocks = [view.data for view in problem.views]
    beta = params.beta / len(blocks)
    floors = params.floor * np.array([solvers.rows.variances(block).mean() for block in blocks])

    def run(start: Ints) -> Run:
        state = solvers.weighted_lloyd.Clustering(blocks, start, problem.k)
        views, objective = problem.fixed_weights, np.inf
        acting = shares = [np.full(block.shape[1], 1 / block.shape[1]) for block in blocks]
        for _ in sweeps(problem.monitor, params.max_iter, params.tol):
            state.relabel_by_features([w * f for w, f in zip(views, acting, strict=True)])
            state.recentre()
            errors = state.feature_errors()
            shares = [1 / (beta + w * error) for w, error in zip(views, errors, strict=True)]
            shares = [t / t.sum() for t in shares]
            acting = [len(t) * t**2 for t in shares]
            costs = np.array([f @ error for f, error in zip(acting, errors, strict=True)])
            views, objective = solvers.weighting.power(costs + floors, params.gamma)
            # Less its value for equal shares, a constant that would hide the progress.
            objective += beta * sum(f.sum() - 1 for f in acting)
            problem.monitor.step(objective)
        rule = on_centres.with_feature_weights(state.centres, views, acting)
        outputs = {"feature_weights": on_centres.feature_weights_table(problem, shares)}
        return Run(objective, rule, Weights("learned", views, MEANING), outputs)

    return on_centres.best_run(problem, params, run, on_centres.per_column(blocks))


METHOD = Method(
    id="wmcfs",
    family="k-means",
    summary="k-means that learns view weights and ranks the features; see the output `feature_weights`. Unlike "
    "the paper, a view's cost is multiplied by its width, so that wide views do not win, and has `floor` added.",
    reference="Xu, Wang and Lai, Weighted multi-view clustering with feature selection, Pattern Recognition 2016",
    params=Params,
    capabilities=on_centres.capabilities(
        "weighted squared error and penalty per sample", kinds=("features",)
    ),
    recipe="z-scores",
    fit=fit,
    memory=on_centres.memory_unreduced,
)
