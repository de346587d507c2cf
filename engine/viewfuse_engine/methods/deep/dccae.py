"""Deep CCA whose two codes must also rebuild their own views."""

from viewfuse_engine.methods import on_correlations, on_networks
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_correlations import CorrelationParams
from viewfuse_engine.methods.on_networks import Reconstruction


class Params(CorrelationParams):
    reconstruction: Reconstruction = 0.1


def fit(problem: Problem, params: Params) -> Fit:
    return on_correlations.fit(problem, params, on_correlations.pair_misfit, params.reconstruction)


METHOD = Method(
    id="dccae",
    family="deep",
    summary="dcca with a decoder for each view, so that the codes also keep what rebuilds their own view. Both "
    "terms are scaled to lie between 0 and 1, and k-means runs on the mean of the canonical scores.",
    reference="Wang, Arora, Livescu and Bilmes, On deep multi-view representation learning, ICML 2015",
    params=Params,
    capabilities=on_networks.capabilities(min_views=2, max_views=2),
    recipe="embedded",
    fit=fit,
    memory=on_networks.memory,
)
