"""MultiNMF: minimise sum_v loss(X_v - W_v H_v) + coupling |W_v - W*|^2, each row of H_v with a fixed sum."""

from typing import Literal

from pydantic import Field

from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import on_consensus, on_factors
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Shape
from viewfuse_engine.methods.on_consensus import ConsensusParams, Loss
from viewfuse_engine.placement.fold_in import ViewLoss


class Params(ConsensusParams):
    loss: Loss = "frobenius"
    solver: Literal["hals", "multiplicative", "projected-gradient"] | None = Field(
        None,
        description="By default HALS with momentum, or the multiplicative rules for the kl loss. On one view with "
        "the frobenius loss, the plain multiplicative rules and projected gradient can be chosen.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    problem = on_factors.non_negative(problem, params)
    losses = [ViewLoss(params.loss)] * len(problem.views)
    model = on_consensus.tied(problem, params, losses)
    solver = params.solver or _usual_solver(params)
    model.terms[0].solver = solver
    on_factors.descend(problem, params, model.state, model.sweep, momentum=solver == _usual_solver(params))
    return on_factors.extended(on_consensus.folded_in(problem, params, model, losses), solver=solver)


def _usual_solver(params: Params) -> Literal["hals", "multiplicative"]:
    return "multiplicative" if params.loss == "kl" else "hals"


def check(shape: Shape, params: Params) -> None:
    on_consensus.check(shape, params)
    plain = len(shape.views) == 1 and params.loss == "frobenius" and params.negatives != "semi"
    if params.solver not in (None, _usual_solver(params)) and not plain:
        message = (
            f"The {params.solver} solver is for plain NMF: one view, the frobenius loss and a non-negative basis. "
            "Leave `solver` out."
        )
        raise InputError("invalid_parameter", message, parameter="params.solver")


METHOD = Method(
    id="multinmf",
    family=on_factors.FAMILY,
    summary="Non-negative factorization of each view, with its coefficients pulled towards a consensus. On one view "
    "it is plain NMF. The bases' row sums are a constraint of each step, not a rescaling after it.",
    reference="Liu, Wang, Gao and Han, Multi-view clustering via joint nonnegative matrix factorization, SDM 2013",
    params=Params,
    capabilities=on_factors.capabilities(view_weights=True),
    recipe=on_factors.recipe,
    fit=fit,
    memory=on_consensus.memory,
    check=check,
)
