"""Robust multi-view spectral clustering: minimise ||P||_* + lambda sum_v ||T_v - P||_1 over transition matrices."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem, Shape
from viewfuse_engine.methods.on_graphs import GraphParams
from viewfuse_engine.methods.parts import SweepLimit, fixed_weights
from viewfuse_engine.monitor import Monitor


class Params(GraphParams):
    # The model expects a walk to reach its whole cluster in one step: sparser links are taken for errors.
    n_neighbours: int = Field(1500, ge=1, le=3000, description=on_graphs.NEIGHBOURS)
    error_cost: float | None = Field(
        None,
        gt=0,
        le=1000,
        description="The paper's lambda. Smaller values lower the rank. By default max(1 / sqrt(n), 2k / n).",
    )
    growth: float = Field(
        1.9,
        gt=1,
        le=10,
        description="The solver's penalty grows by this each step. Less is slower and more exact.",
    )
    max_iter: SweepLimit = 100


def fit(problem: Problem, params: Params) -> Fit:
    graphs, n, monitor = on_graphs.graphs(problem, params), problem.n, problem.monitor
    cost = params.error_cost or max(n**-0.5, 2 * problem.k / n)
    chains = [solvers.markov.transitions(graph) for graph in graphs.similarities]
    shared = shared_chain(chains, cost, params.growth, params.max_iter, monitor)
    vectors = solvers.eigen.top(solvers.markov.affinity(shared), problem.k, monitor=monitor).vectors
    errors = {
        "view": [view.name for view in problem.views],
        "error": np.array([np.abs(t - shared).sum() / n for t in chains]),
    }
    used = graphs.used | {"error_cost": cost}
    return on_graphs.labelled(
        problem, params, vectors, fixed_weights(problem), monitor.curve, used, {"view_errors": errors}
    )


def shared_chain(
    chains: Sequence[Floats], cost: float, growth: float, max_iter: int, monitor: Monitor
) -> Floats:
    """ADMM on T_v = P + E_v and P = Q. The multipliers are kept divided by the penalty."""
    prox, penalty = solvers.proximal, 1.0
    low_rank, rank_dual = np.zeros_like(chains[0]), np.zeros_like(chains[0])
    duals, targets = [np.zeros_like(t) for t in chains], np.sum(chains, axis=0)
    for _ in range(max_iter):
        shared = prox.simplex((low_rank - rank_dual + targets) / (len(chains) + 1))
        low_rank = prox.shrink_singular_values(shared + rank_dual, 1 / penalty)
        rank_dual = (rank_dual + shared - low_rank) / growth
        residual, targets = np.linalg.norm(shared - low_rank), len(chains) * shared
        for v, chain in enumerate(chains):
            # With E = soft(T - P - Y), the new Y + P + E - T is what the threshold cut off.
            dual = np.clip(shared + duals[v] - chain, -cost / penalty, cost / penalty)
            violation = duals[v] - dual
            duals[v] = dual / growth
            targets += violation - duals[v]
            residual = max(residual, np.linalg.norm(violation))
        monitor.step(float(residual / np.linalg.norm(shared)))
        if monitor.curve.values[-1] < 1e-4:
            monitor.curve.converged = True
            break
        penalty *= growth
    return shared


def memory(shape: Shape, params: Params) -> int:
    return on_graphs.memory(shape, params) + (12 * len(shape.views) + 60) * shape.n**2


METHOD = Method(
    id="rmsc",
    family="spectral",
    summary="Splits the views' random walks into one shared low-rank walk and sparse errors, and cuts the shared "
    "one. Unlike the paper, each sample is linked to a cluster's worth of neighbours, lambda follows n, and the "
    "walk is mixed with 1% of random jumps.",
    reference="Xia, Pan, Du and Yin, Robust multi-view spectral clustering via low-rank and sparse decomposition, "
    "AAAI 2014",
    params=Params,
    capabilities=on_graphs.capabilities(
        max_samples=3_000, curve=CurveKind(name="constraint residual", direction="decreasing", monotone=False)
    ),
    recipe="graph",
    fit=fit,
    memory=memory,
)
