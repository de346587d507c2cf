"""Partial multi-view clustering: one W for all views, each fitted on the samples that it has, with a lasso on W."""

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods import on_factors
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_factors import NonNegativeParams
from viewfuse_engine.methods.parts import fixed_weights
from viewfuse_engine.placement.fold_in import SharedBases


class Params(NonNegativeParams):
    lasso: float = Field(
        0.01,
        ge=0,
        le=100,
        description="The penalty on the sum of a sample's coefficients, for each of its views.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    problem = on_factors.non_negative(problem, params)
    on_factors.require_connected(problem)
    views, gram = problem.views, solvers.operands.gram
    data = [solvers.operands.Data(view.data) for view in views]
    scales = np.array([x.mean_square**-0.5 for x in data], np.float32)
    shared = solvers.coupling.Shared([view.rows for view in views], problem.n)
    w = on_factors.first_coefficients(problem, params)
    # The views' bases side by side, for data scaled to rows of mean squared length 1.
    h = np.hstack(
        [on_factors.first_basis(v.data, w[:, v.rows]) * s for v, s in zip(views, scales, strict=True)]
    )
    bases = np.split(h, np.cumsum([view.data.shape[1] for view in views[:-1]]), axis=1)
    lengths = np.maximum(np.linalg.norm(h, axis=1, keepdims=True) / len(views) ** 0.5, 1e-6)
    h /= lengths
    w *= lengths

    def sweep() -> float:
        crosses = [x.across(basis) * scale for x, basis, scale in zip(data, bases, scales, strict=True)]
        shared.lower(w, [gram(basis) for basis in bases], crosses, params.lasso)
        parts = [w.take(view.rows, axis=1) for view in views]
        grams = [gram(part) for part in parts]
        crosses = [x.down(part) * scale for x, part, scale in zip(data, parts, scales, strict=True)]
        _lower_bases(h, bases, grams, crosses)
        return sum(
            max(part.shape[1] - 2 * solvers.operands.inner(cross, basis) + np.vdot(own, gram(basis)), 0)
            + params.lasso * part.sum(dtype=np.float64)
            for part, own, cross, basis in zip(parts, grams, crosses, bases, strict=True)
        )

    on_factors.descend(problem, params, [w, h], sweep)
    unscaled = [basis / scale for basis, scale in zip(bases, scales, strict=True)]
    coder = SharedBases(unscaled, np.square(scales, dtype=np.float64), params.lasso)
    return on_factors.folded_in(problem, params, coder, unscaled, fixed_weights(problem))


def _lower_bases(h: Floats, bases: list[Floats], grams: list[Floats], crosses: list[Floats]) -> None:
    """Each row of `h` keeps its length, or the lasso would be escaped by shrinking W. `bases` are its parts."""
    grams = [own.astype(np.float32) for own in grams]
    for k in range(len(h)):
        slopes = [cross[k] - own[k] @ basis for basis, own, cross in zip(bases, grams, crosses, strict=True)]
        curvature = max(own[k, k] for own in grams) + np.float32(1e-12)
        h[k] = solvers.hals.to_sphere(h[k] + np.concatenate(slopes) / curvature, len(bases) ** 0.5)


METHOD = Method(
    id="pvc",
    family=on_factors.FAMILY,
    summary="One sparse non-negative code a sample, fitted to whichever views it has; nothing is filled in. The paper "
    "has two views and leaves the bases' sizes free. With complete views it is sparse NMF of their concatenation.",
    reference="Li, Jiang and Zhou, Partial multi-view clustering, AAAI 2014",
    params=Params,
    capabilities=on_factors.capabilities(missing_views=True),
    recipe=on_factors.recipe,
    fit=fit,
    memory=on_factors.memory,
)
