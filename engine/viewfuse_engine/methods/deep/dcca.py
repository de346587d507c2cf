"""Deep CCA: two networks whose outputs have the greatest sum of canonical correlations."""

from viewfuse_engine.methods import on_correlations, on_networks
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_correlations import CorrelationParams


def fit(problem: Problem, params: CorrelationParams) -> Fit:
    return on_correlations.fit(problem, params, on_correlations.pair_misfit)


METHOD = Method(
    id="dcca",
    family="deep",
    summary="Two networks whose outputs correlate as much as they can; what only one view shows is dropped. The "
    "paper learns features; here the inputs get noise, and k-means runs on the mean of the canonical scores.",
    reference="Andrew, Arora, Bilmes and Livescu, Deep canonical correlation analysis, ICML 2013",
    params=CorrelationParams,
    capabilities=on_networks.capabilities("1 - mean correlation", min_views=2, max_views=2),
    recipe="embedded",
    fit=fit,
    memory=on_networks.memory,
)
