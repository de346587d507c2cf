"""What mmnmf and cim-nmf share: a consensus that is kept smooth on a learned mixture of the views' graphs."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.methods import on_consensus, on_factors
from viewfuse_engine.methods.declaration import Fit, Problem, Weights
from viewfuse_engine.methods.on_consensus import ConsensusParams, Neighbours, Smoothing
from viewfuse_engine.methods.parts import fixed_weights
from viewfuse_engine.placement.fold_in import ViewLoss

MEANING = "Each view's share of the consensus graph. It grows as the view's neighbours share coefficients."
# Sweeps before the constants of the objective are fixed. They are not on the curve.
WARM_UP = 10
SMOOTHING_STEPS = 4


class ManifoldParams(ConsensusParams):
    coupling: float = Field(10.0, ge=1e-3, le=1e4, description="The pull of each view towards the consensus.")
    smoothing: Smoothing = 1.0
    n_neighbours: Neighbours = 10
    manifold: Literal["learned", "uniform"] = Field(
        "learned", description="Whether the shares of the views' graphs are learned or equal."
    )


class Manifolds:
    """The consensus objective + smoothing sum_v share_v tr(W* L_v W*') + evenness |shares|^2."""

    def __init__(
        self, model: "solvers.coupling.Consensus", graphs: Sequence[Matrix], smoothing: float
    ) -> None:
        self.model, self.mixture, self.smoothing = model, solvers.graphs.Mixture(graphs), smoothing
        self.penalties = [solvers.coupling.Roughness(graph, smoothing) for graph in graphs]
        self.shares = np.full(len(graphs), 1 / len(graphs), np.float32)
        # At 0 the shares stay as they are.
        self.evenness = 0.0

    def roughness(self) -> Floats:
        return np.array([penalty.value(self.model.centre) for penalty in self.penalties])

    def sweep(self) -> float:
        model = self.model
        value = model.step_views()
        pull = model.coupling * float(model.weights.sum())
        mixed = solvers.operands.Data(self.mixture.at(self.shares))
        anchor, spread = model.mean(), np.float32(self.smoothing / (pull + self.smoothing))
        for _ in range(SMOOTHING_STEPS):
            model.centre[...] = (1 - spread) * anchor + spread * mixed.across(model.centre)
        roughness = self.roughness()
        if self.evenness:
            self.shares[...] = solvers.proximal.simplex(roughness[None] / (-2 * self.evenness))[0]
        return value + model.disagreement() + float(self.shares @ (roughness + self.evenness * self.shares))


def fitted(
    problem: Problem,
    params: ManifoldParams,
    losses: Sequence[ViewLoss],
    warming: "Callable[[solvers.terms.Term], None]" = lambda term: None,
) -> "tuple[Fit, solvers.coupling.Consensus]":
    """`warming` is called on each term before each sweep of the warm-up."""
    graphs, used = on_factors.affinities(problem, params.n_neighbours)
    model = on_consensus.tied(problem, params, losses, smoothed=True)
    manifolds = Manifolds(model, graphs, params.smoothing)
    for _ in range(WARM_UP):
        problem.monitor.tick()
        for term in model.terms:
            warming(term)
        manifolds.sweep()
    learned = params.manifold == "learned" and params.smoothing > 0
    manifolds.evenness = max(float(manifolds.roughness().mean()), 1e-4 * problem.n) if learned else 0.0
    on_factors.descend(problem, params, [*model.state, manifolds.shares], manifolds.sweep)
    weights = (
        Weights("learned", manifolds.shares.astype(float), MEANING) if learned else fixed_weights(problem)
    )
    fit = on_factors.voted(problem, params, model.centre, [term.h for term in model.terms], weights)
    return on_factors.extended(fit, on_consensus.outputs(problem, model), **used), model
