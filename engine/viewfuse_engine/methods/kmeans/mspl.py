"""Self-paced k-means: a sample counts in a view once its loss there is within the pace, which then grows."""

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Ints
from viewfuse_engine.methods import on_centres
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Weights
from viewfuse_engine.methods.on_centres import Run
from viewfuse_engine.methods.parts import by_sample
from viewfuse_engine.methods.restarts import RestartParams
from viewfuse_engine.placement.self_paced import SelfPaced, paced_loss, paced_weight, placing_cost

# Losses are measured so that their median at the start is this, which is also the first pace.
FIRST_PACE = 4.0
SWEEPS_PER_STAGE = 10
MEANING = "The mean weight of each view's samples at the last pace: how easy the view is."


class Params(RestartParams):
    stages: int = Field(10, ge=1, le=100, description="How many paces are run.")
    growth: float = Field(1.2, ge=1, le=10, description="The factor between one pace and the next.")
    hard: bool = Field(False, description="Weights of 0 or 1 in place of the paper's smooth ones.")


def fit(problem: Problem, params: Params) -> Fit:
    blocks, monitor = [view.data for view in problem.views], problem.monitor
    paces = FIRST_PACE * params.growth ** np.arange(params.stages)
    units: list[float] = []

    def run(start: Ints) -> Run:
        state = solvers.weighted_lloyd.Clustering(blocks, start, problem.k)
        residuals = state.own(state.all_distances())
        # The first start sets the unit for all, so that their objectives compare.
        units.append(max(float(np.median(residuals)), 1e-3 * residuals.mean(), 1e-6) / FIRST_PACE)
        for pace in paces.tolist():
            for sweep in range(SWEEPS_PER_STAGE):
                weights = paced_weight(residuals / units[0], pace, params.hard)
                state.recentre(weights)
                distances = state.all_distances()
                costs = np.einsum("vi,vik->ik", weights.astype(np.float32), distances)
                # Weights near 0 in every view say nothing of where a sample belongs; the loss itself does.
                lost = weights.max(axis=0) < 1e-3
                costs[lost] = units[0] * placing_cost(distances[:, lost] / units[0], pace, params.hard).sum(
                    axis=0
                )
                state.relabel(costs)
                residuals = state.own(distances)
                objective = paced_loss(residuals / units[0], pace, params.hard).mean()
                monitor.step(objective, pace=pace)
                monitor.curve.converged = sweep > 0 and solvers.lloyd.settled(monitor.curve.values, 1e-4)
                if monitor.curve.converged:
                    break
        rule = SelfPaced(state.centres, units[0], pace, params.hard)
        outputs = {"sample_weights": by_sample(problem, "weight", weights)}
        return Run(objective, rule, Weights("derived", weights.mean(axis=1), MEANING), outputs)

    return on_centres.best_run(problem, params, run)


METHOD = Method(
    id="mspl",
    family="k-means",
    summary="k-means that starts from the easy samples of each view and lets in harder ones by stages; see the "
    "output `sample_weights`. The pace is measured against the median loss. The curve falls within a stage only.",
    reference="Xu, Tao and Xu, Multi-view self-paced learning for clustering, IJCAI 2015",
    params=Params,
    capabilities=on_centres.capabilities("self-paced loss", monotone=False),
    recipe="embedded",
    fit=fit,
    memory=on_centres.memory,
)
