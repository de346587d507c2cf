"""Deep multi-view factorization: minimise sum_v mu_v^gamma (|X_v - W Z_vL ... Z_v1|^2 + smoothing tr(W' L_v W))."""

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_factors, on_layers
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Weights
from viewfuse_engine.methods.on_consensus import Neighbours, Smoothing
from viewfuse_engine.methods.on_layers import LayerParams, Top
from viewfuse_engine.methods.parts import Gamma

MEANING = "Each view's coefficient in the objective. It rewards a view for being easy to rebuild, not for being useful."


class Params(LayerParams):
    gamma: Gamma = 5.0
    smoothing: Smoothing = 1.0
    decay: float = Field(
        0.01,
        ge=1e-4,
        le=100,
        description="A penalty on the size of the bases. Without it the top layer's columns escape the smoothing by "
        "becoming nearly equal.",
    )
    n_neighbours: Neighbours = 10


def fit(problem: Problem, params: Params) -> Fit:
    graphs, neighbours = on_factors.affinities(problem, params.n_neighbours)
    penalties = [solvers.coupling.Roughness(graph, params.smoothing) for graph in graphs]
    mixture = solvers.graphs.Mixture(graphs)
    w, layers, used = on_layers.pretrained(problem, params)
    top, weights = (
        Top([view.data for view in problem.views], w, params.decay),
        np.ones(len(graphs), np.float32),
    )

    def sweep() -> float:
        shares = weights / weights.sum()
        ridge, pull = solvers.coupling.Roughness(mixture.at(shares), params.smoothing).bound(w)
        costs = top.sweep(shares, ridge, pull) + [penalty.value(w) for penalty in penalties]
        weights[...], objective = solvers.weighting.power(costs, params.gamma)
        return len(graphs) * objective

    on_factors.descend(problem, params, [w, weights], sweep)
    fit = on_factors.voted(problem, params, w, top.bases, Weights("learned", weights.astype(float), MEANING))
    return on_factors.extended(fit, {"layers": layers}, **used, **neighbours)


METHOD = Method(
    id="dmf-mvc",
    family=on_factors.FAMILY,
    summary="Deep semi-NMF of each view under one top layer, which is smooth on each view's graph, with learned view "
    "weights. The top layer's columns have a fixed length, and k-means labels it where the paper uses a spectral step.",
    reference="Zhao, Ding and Fu, Multi-view clustering via deep matrix factorization, AAAI 2017",
    params=Params,
    capabilities=on_factors.capabilities(),
    recipe="non-negative",
    fit=fit,
    memory=on_layers.memory,
)
