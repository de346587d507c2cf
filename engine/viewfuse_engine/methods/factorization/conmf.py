"""Co-regularised NMF: the views' losses, plus for each pair |W_p - W_q|^2 or |W_p'W_p - W_q'W_q|^2.

The columns of each W_v have a fixed length. A sum over pairs is a sum of distances from the weighted mean.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_consensus, on_factors
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_consensus import LOSS, ConsensusParams
from viewfuse_engine.placement.fold_in import ViewLoss


class Params(ConsensusParams):
    regulariser: Literal["pair-wise", "cluster-wise"] = Field(
        "pair-wise",
        description="Pull together each sample's coefficients (`pair-wise`), or only the overlaps between "
        "components (`cluster-wise`), which ties no sample to itself in another view.",
    )
    loss: Literal["frobenius", "l1", "l21"] = Field("frobenius", description=f"{LOSS}.")


def fit(problem: Problem, params: Params) -> Fit:
    problem = on_factors.non_negative(problem, params)
    losses = [ViewLoss(params.loss)] * len(problem.views)
    model = on_consensus.tied(problem, params, losses, "w-sphere")
    if params.regulariser == "pair-wise":
        on_factors.descend(problem, params, model.state, model.sweep)
    else:
        model.coupling = 0.0
        on_factors.descend(problem, params, model.state, lambda: sweep_overlaps(model, params.coupling))
    return on_consensus.folded_in(problem, params, model, losses)


def sweep_overlaps(model: "solvers.coupling.Consensus", coupling: float) -> float:
    rank, n = model.centre.shape
    weight, value = coupling * rank / n, 0.0
    overlaps = np.array([solvers.operands.gram(term.w) for term in model.terms])
    mean = np.average(overlaps, axis=0, weights=model.weights)
    for v, term in enumerate(model.terms):
        gap = overlaps[v] - mean
        # A bound on the quartic's curvature. It holds while a step is shorter than W, which so large a ridge ensures.
        ridge = weight * float(2 * np.linalg.norm(gap, 2) + 8 * np.linalg.norm(overlaps[v], 2))
        pull = (ridge * np.eye(rank) - 2 * weight * gap).astype(np.float32) @ term.w
        value += model.weights[v] * term.step(ridge, pull)
        overlaps[v] = solvers.operands.gram(term.w)
    model.centre[...] = model.mean()
    gaps = overlaps - np.average(overlaps, axis=0, weights=model.weights)
    return value + weight * float(model.weights @ np.square(gaps).sum(axis=(1, 2)))


METHOD = Method(
    id="conmf",
    family=on_factors.FAMILY,
    summary="Non-negative factorization of each view, with every pair of views co-regularised, pair-wise or "
    "cluster-wise. Labels come from the views' mean coefficients, where the paper has the user pick one view.",
    reference="He, Kan, Xie and Chen, Comment-based multi-view clustering of Web 2.0 items, WWW 2014",
    params=Params,
    capabilities=on_factors.capabilities(min_views=2, view_weights=True),
    recipe=on_factors.recipe,
    fit=fit,
    memory=on_consensus.memory,
    check=on_consensus.check,
)
