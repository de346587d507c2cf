"""k-means that learns a weight for each view: minimise sum_v mu_v^gamma D_v, with D_v a view's squared error."""

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Ints
from viewfuse_engine.methods import on_centres
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Weights
from viewfuse_engine.methods.on_centres import Run, SweepParams
from viewfuse_engine.methods.parts import Floor, Gamma, sweeps
from viewfuse_engine.placement.nearest_centre import NearestCentre

MEANING = "Each view's coefficient in the distance. It grows as the view's clusters get tighter."


class Params(SweepParams):
    gamma: Gamma = 5.0
    floor: Floor = 0.5


def fit(problem: Problem, params: Params) -> Fit:
    blocks = [view.data for view in problem.views]
    floors = params.floor * np.array([solvers.rows.variances(block).sum() for block in blocks])

    def run(start: Ints) -> Run:
        state = solvers.weighted_lloyd.Clustering(blocks, start, problem.k)
        weights, objective = problem.fixed_weights, np.inf
        for _ in sweeps(problem.monitor, params.max_iter, params.tol):
            state.relabel_by_features(
                [np.full(x.shape[1], w) for x, w in zip(blocks, weights / weights.max(), strict=True)]
            )
            state.recentre()
            errors = np.array([columns.sum() for columns in state.feature_errors()])
            weights, objective = solvers.weighting.power(errors + floors, params.gamma)
            problem.monitor.step(objective)
        return Run(objective, NearestCentre(state.centres, weights), Weights("learned", weights, MEANING))

    return on_centres.best_run(problem, params, run)


METHOD = Method(
    id="weighted-kmeans",
    family="k-means",
    summary="k-means that learns a weight for each view from its squared error. Unlike the paper, it adds `floor` "
    "to each error, so that a narrow view cannot take all the weight.",
    reference="Tzortzis and Likas, Kernel-based weighted multi-view clustering, ICDM 2012 (the linear case)",
    params=Params,
    capabilities=on_centres.capabilities("weighted squared error per sample"),
    recipe="embedded",
    fit=fit,
    memory=on_centres.memory,
)
