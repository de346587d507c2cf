"""Deep semi-NMF: X_v ~ W Z_vL ... Z_v1, with non-negative coefficients at every layer and Z of any sign."""

import numpy as np

from viewfuse_engine.methods import on_factors, on_layers
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_layers import LayerParams, Top
from viewfuse_engine.methods.parts import fixed_weights
from viewfuse_engine.placement.fold_in import SharedBases


def fit(problem: Problem, params: LayerParams) -> Fit:
    w, layers, used = on_layers.pretrained(problem, params)
    top, equal = Top([view.data for view in problem.views], w), np.ones(len(problem.views))
    on_factors.descend(problem, params, [top.w], lambda: float(top.sweep(equal).sum()))
    fit = on_factors.folded_in(
        problem, params, SharedBases(top.bases, top.scales), top.bases, fixed_weights(problem)
    )
    return on_factors.extended(fit, {"layers": layers}, **used)


METHOD = Method(
    id="deep-semi-nmf",
    family=on_factors.FAMILY,
    summary="Layers of semi-NMF, which takes data of any sign, from fine groups up to the clusters. The paper has one "
    "view; here each has its own layers under one top layer. The layers are linear, so depth acts through the start.",
    reference="Trigeorgis, Bousmalis, Zafeiriou and Schuller, A deep semi-NMF model for learning hidden "
    "representations, ICML 2014",
    params=LayerParams,
    capabilities=on_factors.capabilities(),
    recipe="non-negative",
    fit=fit,
    memory=on_layers.memory,
)
