"""Dual-regularised outlier detection: each view has its own clusters, coupled to the other views' clusters."""

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.methods import on_centres
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Table
from viewfuse_engine.methods.on_centres import Run, SweepParams
from viewfuse_engine.methods.parts import by_sample, fixed_weights, sweeps
from viewfuse_engine.placement.coupled_centres import CoupledCentres, coupling_costs, relabel_view


class Params(SweepParams):
    beta: float = Field(
        1.0,
        ge=0,
        le=1000,
        description="The pull between the views' labels, against their typical residual. Large values hide "
        "class outliers.",
    )
    attribute_weight: float = Field(
        0.1, ge=0, le=1000, description="How much residuals count in the outlier score."
    )


def fit(problem: Problem, params: Params) -> Fit:
    blocks, k, count = [view.data for view in problem.views], problem.k, len(problem.views)
    samples, typical = np.arange(problem.n), []

    def run(start: Ints) -> Run:
        state = solvers.weighted_lloyd.Clustering(blocks, start, k)
        distances = state.smooth_distances()
        labels, residuals = distances.argmin(axis=2), distances.min(axis=2).astype(np.float64)
        # The first start sets the scale for all, so that their objectives compare.
        typical.append(np.maximum(np.median(residuals, axis=1), 0.1 * residuals.mean(axis=1)))
        beta = params.beta * typical[0].mean() / (4 * (count - 1))
        for _ in sweeps(problem.monitor, params.max_iter, params.tol):
            coupling = beta * coupling_costs(translations(labels, k))
            for v, block in enumerate(blocks):
                state.centres[v] = solvers.centres.means(block, labels[v], state.centres[v], 1 / residuals[v])
            distances = state.smooth_distances()
            for v in range(count):
                relabel_view(labels, v, distances[v], coupling)
                residuals[v] = distances[v, samples, labels[v]]
            paired = sum(coupling[v, w, labels[w], labels[v]].mean() for v in range(count) for w in range(v))
            problem.monitor.step(objective := residuals.mean(axis=1).sum() + paired)
        rule = CoupledCentres(state.centres, coupling)
        scores = outlier_scores(labels, residuals / typical[0][:, None], k, params.attribute_weight)
        outputs = {"outliers": by_sample(problem, "distance", residuals) | scores}
        return Run(objective, rule, fixed_weights(problem), outputs)

    return on_centres.best_run(problem, params, run)


def translations(labels: Ints, k: int) -> Floats:
    """[v, w, l, c]: the share of view w's cluster l that view v labels c."""
    counts = np.array(
        [[np.bincount(w * k + v, minlength=k * k).reshape(k, k) for w in labels] for v in labels]
    )
    return counts / np.maximum(counts.sum(axis=3, keepdims=True), 1)


def outlier_scores(labels: Ints, residuals: Floats, k: int, attribute_weight: float) -> Table:
    """Means over ordered pairs of views. All are high for outliers."""
    shares = translations(labels, k)
    pairs = [(v, w) for v in range(len(labels)) for w in range(len(labels)) if v != w]
    disagreement = 1 - sum(shares[v, w, labels[w], labels[v]] for v, w in pairs) / len(pairs)
    attribute = sum(residuals[v] * residuals[w] for v, w in pairs) / len(pairs)
    return {
        "score": disagreement + attribute_weight * attribute,
        "class": disagreement,
        "attribute": attribute,
    }


METHOD = Method(
    id="dmod",
    family="k-means",
    summary="Finds samples that the views cluster differently (class outliers) or that lie far out in all of them "
    "(attribute outliers); see the output `outliers`. It solves the paper's model by direct descent. The paper "
    "gives no labels: these are the views' majority.",
    reference="Zhao and Fu, Dual-regularized multi-view outlier detection, IJCAI 2015",
    params=Params,
    capabilities=on_centres.capabilities("distance and disagreement per sample", min_views=2),
    recipe="embedded",
    fit=fit,
    memory=lambda shape, params: on_centres.memory(shape, params) + 40 * (len(shape.views) * shape.k) ** 2,
)
