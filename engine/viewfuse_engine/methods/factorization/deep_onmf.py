"""Deep approximately orthogonal NMF: X_v ~ W_1 ... W_L B_v, all non-negative, each W_l nearly a hard grouping.

Each W_l has columns of length 1, and the objective adds their overlaps. They are held transposed, fine to coarse.
"""

from dataclasses import replace
from functools import reduce
from itertools import pairwise

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods import on_factors, on_graphs, on_layers
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_factors import NonNegativeParams
from viewfuse_engine.methods.on_layers import LayerParams
from viewfuse_engine.methods.parts import fixed_weights
from viewfuse_engine.methods.top_features import top_features
from viewfuse_engine.placement.fold_in import directions


class Params(LayerParams, NonNegativeParams):
    rank: None = Field(None, description="The last layer always has one component a cluster.")
    orthogonality: float = Field(
        0.1,
        ge=0,
        le=1000,
        description="The penalty on overlaps. The larger, the nearer to a tree of clusters.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    problem = on_factors.non_negative(problem, params)
    widths = on_layers.widths(problem, params)
    layers = _first_layers(problem, params, widths)
    data = [solvers.operands.Data(view.data) for view in problem.views]
    top = _product(layers)
    bases = [x.down(top) / np.maximum((top @ top.T).sum(axis=1, keepdims=True), 1e-12) for x in data]
    total, gram = problem.n * len(data), solvers.operands.gram
    penalties = [params.orthogonality * total / len(layer) for layer in layers]

    def sweep() -> float:
        grams = sum(gram(h) / x.mean_square for x, h in zip(data, bases, strict=True))
        cross = sum(x.across(h) / np.float32(x.mean_square) for x, h in zip(data, bases, strict=True))
        for level, penalty in enumerate(penalties):
            _lower_layer(layers, level, np.asarray(grams), np.asarray(cross), penalty)
        top = _product(layers)
        error, own = float(total), gram(top)
        for x, h in zip(data, bases, strict=True):
            solvers.hals.lower(h, own, below := x.down(top))
            error += (np.vdot(own, gram(h)) - 2 * solvers.operands.inner(below, h)) / x.mean_square
        overlaps = [(own := gram(layer)).sum() - np.trace(own) for layer in layers]
        return max(error, 0) + float(np.dot(penalties, overlaps))

    on_factors.descend(problem, params, [*layers, *bases], sweep)
    groups = [layers[0].argmax(axis=0)]
    for layer in layers[1:]:
        groups.append(layer.argmax(axis=0)[groups[-1]])
    top, labels = _product(layers), groups[-1].astype(np.int32)
    outputs = {
        "bases": top_features(problem.views, [top] * len(bases), [labels] * len(bases), bases),
        "layers": {"sample": np.arange(problem.n)}
        | {f"layer_{i + 1}": own for i, own in enumerate(groups[:-1])},
    }
    used = {"layers": widths[:-1], "n_init": params.n_init}
    fit = on_graphs.voted(problem, labels, fixed_weights(problem), problem.monitor.curve, used, outputs)
    axes = on_factors.model_axes(problem, bases, fit.weights)
    return replace(fit, embedding=directions(top, axes), views=problem.views)


def _first_layers(problem: Problem, params: Params, widths: list[int]) -> list[Floats]:
    """Fine clusters, each then given to the coarser cluster that holds most of its samples."""
    x = on_factors.coordinates(problem)
    levels = [on_factors.first_coefficients(problem, params, x, width) for width in widths]
    merges = [(coarse @ fine.T).argmax(axis=0) for fine, coarse in pairwise(levels)]
    layers = [levels[0], *map(on_factors.memberships, merges, widths[1:])]
    return [layer / np.linalg.norm(layer, axis=1, keepdims=True) for layer in layers]


def _product(layers: list[Floats]) -> Floats:
    return reduce(lambda below, layer: layer @ below, layers)


def _lower_layer(layers: list[Floats], level: int, grams: Floats, cross: Floats, penalty: float) -> None:
    """`grams` is sum_v B_v B_v' and `cross` is sum_v B_v X_v'."""
    layer = layers[level]
    above = _product([np.eye(len(layer), dtype=np.float32), *layers[level + 1 :]])
    grams, overlap = above.T @ grams @ above, penalty * (1 - np.eye(len(layer)))
    if level == 0:
        solvers.hals.lower_on("sphere", 1.0, layer, grams + overlap, above.T @ cross)
        return
    below = _product(layers[:level])
    metric, cross = solvers.operands.gram(below), above.T @ (cross @ below.T)
    stiffness = np.linalg.eigvalsh(metric)[-1]
    for k in range(len(layer)):
        slope = grams[k] @ layer @ metric + overlap[k] @ layer - cross[k]
        layer[k] = solvers.hals.to_sphere((stiffness * grams[k, k] + 1e-12) * layer[k] - slope, 1.0)


METHOD = Method(
    id="deep-onmf",
    family=on_factors.FAMILY,
    summary="Non-negative layers that are nearly orthogonal, so that they form a tree from fine groups up to the "
    "clusters. The paper has one view; here the views share the layers. Its exact terms are our own.",
    reference="After Qiu, Zhou and Xie, Deep approximately orthogonal nonnegative matrix factorization for "
    "clustering, arXiv 2017",
    params=Params,
    capabilities=on_factors.capabilities(confidence=False),
    recipe=on_factors.recipe,
    fit=fit,
    memory=on_layers.memory,
)
