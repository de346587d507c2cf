"""Deep generalised CCA: a network for each view, whose outputs all predict one set of orthonormal scores."""

from typing import TYPE_CHECKING

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_correlations, on_networks
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_correlations import CorrelationParams

if TYPE_CHECKING:
    from torch import Tensor

SWEEPS_A_STEP = 2
EXACT_SWEEPS = 8


def fit(problem: Problem, params: CorrelationParams) -> Fit:
    scores = solvers.correlation.SharedScores()

    def misfit(white: "Tensor", present: "Tensor", exact: bool) -> "Tensor":
        return scores.residuals(white, present, EXACT_SWEEPS if exact else SWEEPS_A_STEP)

    return on_correlations.fit(problem, params, misfit)


METHOD = Method(
    id="dgcca",
    family="deep",
    summary="A network for each view, trained so that all predict the same scores. The paper learns features; here "
    "the inputs get noise, and k-means runs on the scores. The output `misfits` shows a view that shares little.",
    reference="Benton, Khayrallah, Gujral, Reisinger, Zhang and Arora, Deep generalized canonical correlation "
    "analysis, RepL4NLP 2019",
    params=CorrelationParams,
    capabilities=on_networks.capabilities("unexplained share of the scores", min_views=2, missing_views=True),
    recipe="embedded",
    fit=fit,
    memory=on_networks.memory,
)
