"""What the factorizations share in which each view has coefficients of its own, pulled towards a consensus."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import on_factors
from viewfuse_engine.methods.declaration import Fit, Problem, Shape, Table
from viewfuse_engine.methods.on_factors import NonNegativeParams
from viewfuse_engine.methods.parts import fixed_weights
from viewfuse_engine.placement.fold_in import CoupledBases, ViewLoss

LOSS = (
    "What is added up: squared errors (`frobenius`), each sample's error length (`l21`, for outlying samples), "
    "absolute errors (`l1`, for outlying cells; dense views only)"
)
Loss = Annotated[
    Literal["frobenius", "kl", "l1", "l21"],
    Field(description=f"{LOSS} or the Kullback-Leibler divergence (`kl`, for counts)."),
]
Coupling = Annotated[
    float,
    Field(ge=0, le=1e4, description="The pull of each view's coefficients towards those of the others."),
]
Smoothing = Annotated[
    float, Field(ge=0, le=1e4, description="The pull of a sample's coefficients towards its neighbours'.")
]
Neighbours = Annotated[
    int,
    Field(ge=1, le=500, description="Neighbours of each sample; at most the mean size of a cluster, less 1."),
]


class ConsensusParams(NonNegativeParams):
    negatives: Literal["shift", "split", "error", "semi"] = Field(  # type: ignore[assignment]
        "shift",
        description=f"{NonNegativeParams.model_fields['negatives'].description} `semi` centres the columns and "
        "lets the basis take either sign.",
    )
    coupling: Coupling = 3.0


def tied(
    problem: Problem,
    params: ConsensusParams,
    losses: Sequence[ViewLoss],
    gauge: "solvers.terms.Gauge" = "h-simplex",
    penalties: "Sequence[solvers.coupling.Penalty]" = (),
    importance: Floats | None = None,
    smoothed: bool = False,
) -> "solvers.coupling.Consensus":
    """The views' terms at their start. One view needs no pull, unless the consensus is `smoothed`."""
    coupling = params.coupling if len(losses) > 1 or smoothed else 0.0
    if params.negatives == "semi":
        gauge = "h-signed-sphere"
    elif len(losses) == 1 and not (penalties or smoothed):
        gauge = "none"
    w, terms = on_factors.first_coefficients(problem, params), []
    for view, loss in zip(problem.views, losses, strict=True):
        term = loss.term(view, w, on_factors.first_basis(loss.matrix(view), w.take(view.rows, axis=1)))
        term.gauge, term.importance = gauge, term.importance if importance is None else importance
        term.start()
        terms.append(term)
    rows = [loss.rows(view, problem.n) for view, loss in zip(problem.views, losses, strict=True)]
    weights = len(terms) * problem.fixed_weights
    return solvers.coupling.Consensus(terms, rows, problem.n, weights, coupling, penalties)


def folded_in(
    problem: Problem,
    params: ConsensusParams,
    model: "solvers.coupling.Consensus",
    losses: Sequence[ViewLoss],
    shrinkage: float = 0.0,
) -> Fit:
    coder = CoupledBases(
        [term.h for term in model.terms],
        list(losses),
        np.array([term.scale for term in model.terms]),
        np.array([term.width for term in model.terms]),
        np.array([1 / term.data.mean_square for term in model.terms]),
        model.weights,
        model.coupling,
        shrinkage,
    )
    bases = [
        h if loss.columns is None else h / loss.columns for h, loss in zip(coder.bases, losses, strict=True)
    ]
    fit = on_factors.folded_in(problem, params, coder, bases, fixed_weights(problem))
    return replace(fit, outputs=fit.outputs | outputs(problem, model))


def outputs(problem: Problem, model: "solvers.coupling.Consensus") -> dict[str, Table]:
    """How well each view is fitted, and how far its coefficients lie from the consensus."""
    size = max(solvers.operands.inner(model.centre, model.centre), 1e-30)
    table = {
        "view": [view.name for view in problem.views],
        "loss": np.array([term.loss() / term.w.shape[1] for term in model.terms]),
        "disagreement": np.sqrt(model.gaps() / size),
    }
    return {"views": table}


def check(shape: Shape, params: Any) -> None:
    if params.loss == "l1" and (sparse := [view.name for view in shape.views if view.sparse]):
        message = (
            f"The l1 loss fits a view that is mostly zeros, such as '{sparse[0]}', best with nothing but zeros. "
            "Use the l21 or kl loss."
        )
        raise InputError("invalid_parameter", message, parameter="params.loss", view=sparse[0])
    if params.loss == "kl" and params.negatives == "semi":
        message = "The kl loss needs non-negative data and bases. Use another loss, or other `negatives`."
        raise InputError("invalid_parameter", message, parameter="params.negatives")


def memory(shape: Shape, params: Any) -> int:
    """A loss on cells works on a few more arrays of the data's size."""
    by_cell = getattr(params, "loss", "masked") not in ("frobenius", "l21")
    copies = (2 + 4 * by_cell) * (2 if params.negatives == "split" else 1)
    links = 48 * getattr(params, "n_neighbours", 0) * shape.n * (len(shape.views) + 1)
    return on_factors.memory(shape, params, copies) + links
