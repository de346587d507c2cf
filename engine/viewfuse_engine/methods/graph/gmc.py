"""Graph-based multi-view clustering: learn each view's graph and a fused one with exactly k components."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Params, Problem, Shape, Weights
from viewfuse_engine.methods.parts import SweepLimit
from viewfuse_engine.methods.restarts import RestartParams

MEANING = "Each view's coefficient in the fusion. It grows as the view's graph nears the fused one."


class GmcParams(Params):
    n_neighbours: int = Field(15, ge=1, le=500, description=on_graphs.NEIGHBOURS)
    max_iter: SweepLimit = 30


def fit(problem: Problem, params: GmcParams) -> Fit:
    k, monitor, count = problem.k, problem.monitor, on_graphs.neighbour_count(problem, params.n_neighbours)
    lists = [on_graphs.neighbours_of(view, count + 1, problem) for view in problem.views]
    # As for z-scores, squared distances are of the order of the view's width.
    costs = [found.squared * view.data.shape[1] for found, view in zip(lists, problem.views, strict=True)]
    fused, places = solvers.graphs.union([found.indices for found in lists])
    on_graphs.warn_of_components(problem, [fused])
    weights, penalty = np.full(len(lists), 1 / len(lists)), 1.0
    fused.data[:] = _mixed(
        [solvers.graphs.adaptive_weights(cost) for cost in costs], weights, places, fused.nnz
    )
    spectrum = _least(fused, k, None, problem)
    for _ in range(params.max_iter):
        shared = [fused.data[place] for place in places]
        own = [
            solvers.graphs.adaptive_weights(e - 2 * float(w) * u)
            for e, w, u in zip(costs, weights, shared, strict=True)
        ]
        total = np.square(fused.data).sum(dtype=np.float64)
        gaps = [total + (s * (s - 2 * u)).sum(dtype=np.float64) for s, u in zip(own, shared, strict=True)]
        weights, _ = solvers.weighting.root(np.array(gaps))
        apart = solvers.graphs.squared_lengths(fused, spectrum.vectors)
        target = (_mixed(own, weights, places, fused.nnz) - penalty * apart / 2) / weights.sum()
        fused.data[:] = solvers.proximal.ragged_simplex(target, fused.indptr)
        labels = solvers.graphs.components([fused])
        monitor.step(abs(labels.max() + 1 - k), components=labels.max() + 1, penalty=penalty)
        if labels.max() + 1 <= k:
            spectrum = _least(fused, k, spectrum.block, problem)
        if labels.max() + 1 == k:
            monitor.curve.converged = True
            break
        penalty *= 2 if labels.max() + 1 < k else 0.5
    learned, used = Weights("learned", weights, MEANING), {"n_neighbours": count}
    if monitor.curve.converged:
        return replace(
            on_graphs.voted(problem, labels, learned, monitor.curve, used),
            embedding=solvers.rows.unit_rows(spectrum.vectors),
        )
    monitor.warn(
        f"The fused graph has {labels.max() + 1} components, not {k}, so labels come from k-means on its embedding."
    )
    return replace(
        on_graphs.labelled(problem, RestartParams(), spectrum.vectors, learned, monitor.curve, used),
        confidence=None,
    )


def _mixed(graphs: list[Floats], weights: Floats, places: Ints, size: int) -> Floats:
    """The weighted sum of the views' links, in the fused graph's order."""
    return np.bincount(places.ravel(), (np.stack(graphs) * weights[:, None, None]).ravel(), size).astype(
        float
    )


def _least(fused: Sparse, k: int, start: Floats | None, problem: Problem) -> "solvers.eigen.Spectrum":
    affinity = solvers.graphs.ratio_affinity(solvers.graphs.symmetric(fused))
    return solvers.eigen.top(affinity, k, start, monitor=problem.monitor)


def memory(shape: Shape, params: GmcParams) -> int:
    links = shape.n * len(shape.views) * (params.n_neighbours + 1)
    return on_graphs.memory(shape, on_graphs.GraphParams(n_neighbours=params.n_neighbours)) + 60 * links


METHOD = Method(
    id="gmc",
    family="graph",
    summary="Learns a fused neighbour graph with exactly k components, which are the clusters, and view weights. "
    "Unlike the authors' code it scales columns, not samples, and fuses by the learned weights, not equally.",
    reference="Wang, Yang and Liu, GMC: graph-based multi-view clustering, IEEE TKDE 2020",
    params=GmcParams,
    capabilities=on_graphs.capabilities(
        confidence=False,
        curve=CurveKind(name="components more or fewer than k", direction="decreasing", monotone=False),
    ),
    recipe="embedded",
    fit=fit,
    memory=memory,
)
