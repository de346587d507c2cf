"""TW-k-means: weights on views and on features, each kept near uniform by an entropy term."""

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.methods import on_centres
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Weights
from viewfuse_engine.methods.on_centres import Run, SweepParams
from viewfuse_engine.methods.parts import sweeps

MEANING = "Each view's share of the distance. It grows as the view's weighted error falls."


class Params(SweepParams):
    view_entropy: float = Field(
        1.0,
        ge=1e-4,
        le=1e6,
        description="The paper's lambda, per sample. Larger values even out the view weights.",
    )
    feature_entropy: float = Field(
        1.0,
        ge=1e-4,
        le=1e6,
        description="The paper's eta, per sample and times the number of views. Larger values even out the "
        "feature weights.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    blocks, softmax = [view.data for view in problem.views], solvers.weighting.softmax
    eta = params.feature_entropy / len(blocks)

    def run(start: Ints) -> Run:
        state = solvers.weighted_lloyd.Clustering(blocks, start, problem.k)
        views, objective = problem.fixed_weights, np.inf
        features = [softmax(np.zeros(block.shape[1])) for block in blocks]
        for _ in sweeps(problem.monitor, params.max_iter, params.tol):
            state.relabel_by_features([w * t for w, t in zip(views, features, strict=True)])
            state.recentre()
            errors = state.feature_errors()
            features = [softmax(-w * error / eta) for w, error in zip(views, errors, strict=True)]
            costs = np.array([t @ error for t, error in zip(features, errors, strict=True)])
            views = softmax(-costs / params.view_entropy)
            penalty = eta * sum(map(_unevenness, features)) + params.view_entropy * _unevenness(views)
            problem.monitor.step(objective := float(views @ costs + penalty))
        rule = on_centres.with_feature_weights(state.centres, views, features)
        outputs = {"feature_weights": on_centres.feature_weights_table(problem, features)}
        return Run(objective, rule, Weights("learned", views, MEANING), outputs)

    return on_centres.best_run(problem, params, run, on_centres.per_column(blocks))


def _unevenness(shares: Floats) -> float:
    """Negative entropy, plus the constant that makes it 0 for equal shares."""
    used = shares[shares > 0]
    return float(used @ np.log(used * len(shares)))


METHOD = Method(
    id="tw-kmeans",
    family="k-means",
    summary="k-means that learns weights for the views and for the features within each; see the output "
    "`feature_weights`. The paper's two constants are given per sample, so that one setting suits any size.",
    reference="Chen, Xu, Huang and Ye, TW-k-means, IEEE TKDE 2013",
    params=Params,
    capabilities=on_centres.capabilities(
        "weighted squared error and entropy per sample", kinds=("features",)
    ),
    recipe="z-scores",
    fit=fit,
    memory=on_centres.memory_unreduced,
)
