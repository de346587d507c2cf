"""Robust multi-view k-means: minimise sum_v mu_v^gamma sum_i ||x_iv - c_v||, the distances not squared."""

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Ints
from viewfuse_engine.methods import on_centres
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Weights
from viewfuse_engine.methods.on_centres import Run, SweepParams
from viewfuse_engine.methods.parts import Floor, Gamma, by_sample, sweeps
from viewfuse_engine.placement.nearest_centre import NearestCentre

MEANING = "Each view's coefficient in the summed distance. It grows as the view's clusters get tighter."


class Params(SweepParams):
    gamma: Gamma = 5.0
    floor: Floor = 0.5


def fit(problem: Problem, params: Params) -> Fit:
    blocks = [view.data for view in problem.views]
    floors = params.floor * np.sqrt([solvers.rows.variances(block).sum() for block in blocks])

    def run(start: Ints) -> Run:
        state = solvers.weighted_lloyd.Clustering(blocks, start, problem.k)
        weights, objective = problem.fixed_weights, np.inf
        residuals = state.own(state.smooth_distances())
        for _ in sweeps(problem.monitor, params.max_iter, params.tol):
            # One step of Weiszfeld's iteration towards each cluster's geometric median.
            state.recentre(1 / residuals)
            distances = state.smooth_distances()
            state.relabel(np.tensordot((weights / weights.max()).astype(np.float32), distances, 1))
            residuals = state.own(distances)
            weights, objective = solvers.weighting.power(residuals.mean(axis=1) + floors, params.gamma)
            problem.monitor.step(objective)
        rule = NearestCentre(state.centres, weights, "distance")
        outputs = {"residuals": by_sample(problem, "distance", residuals)}
        return Run(objective, rule, Weights("learned", weights, MEANING), outputs)

    return on_centres.best_run(problem, params, run)


METHOD = Method(
    id="rmkmc",
    family="k-means",
    summary="k-means on distances that are not squared, so outliers pull less, with learned view weights. Labels "
    "minimise the objective itself, not the paper's reweighted form of it, and `floor` is added to each view's cost.",
    reference="Cai, Nie and Huang, Multi-view k-means clustering on big data, IJCAI 2013",
    params=Params,
    capabilities=on_centres.capabilities("weighted distance per sample"),
    recipe="embedded",
    fit=fit,
    memory=on_centres.memory,
)
