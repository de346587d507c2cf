"""Co-regularised spectral clustering: each view has its own embedding, drawn towards the others or a centroid."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem
from viewfuse_engine.methods.on_graphs import GraphParams
from viewfuse_engine.methods.parts import SweepLimit, Tolerance, fixed_weights, sweeps


class Params(GraphParams):
    form: Literal["pairwise", "centroid"] = Field(
        "pairwise",
        description="Draw each view's embedding towards every other one, or towards their consensus.",
    )
    coupling: float = Field(0.05, ge=0, le=1000, description="The paper's lambda: the strength of that pull.")
    max_iter: SweepLimit = 20
    tol: Tolerance = 1e-4


def fit(problem: Problem, params: Params) -> Fit:
    graphs, k, monitor = on_graphs.graphs(problem, params), problem.k, problem.monitor
    affinities, pull = graphs.affinities(), np.float32(params.coupling**0.5)
    spectra = [solvers.eigen.top(affinity, k, monitor=monitor) for affinity in affinities]
    embeddings = [spectrum.vectors for spectrum in spectra]
    centroid = _centroid(embeddings) if params.form == "centroid" else None
    for _ in sweeps(monitor, params.max_iter, params.tol):
        for v, affinity in enumerate(affinities):
            others = np.hstack(embeddings[:v] + embeddings[v + 1 :]) if centroid is None else centroid
            pulled = solvers.eigen.operator(affinity, plus_outer=pull * others)
            spectra[v] = solvers.eigen.top(pulled, k, spectra[v].block, tol=1e-3, monitor=monitor)
            embeddings[v] = spectra[v].vectors
        centroid = None if centroid is None else _centroid(embeddings)
        monitor.step(objective(affinities, embeddings, centroid, params.coupling))
    vectors = np.hstack(embeddings) if centroid is None else centroid
    return on_graphs.labelled(problem, params, vectors, fixed_weights(problem), monitor.curve, graphs.used)


def objective(
    affinities: Sequence[Matrix], embeddings: Sequence[Floats], centroid: Floats | None, coupling: float
) -> float:
    if centroid is None:
        pairs = [(u, other) for v, u in enumerate(embeddings) for other in embeddings[:v]]
    else:
        pairs = [(u, centroid) for u in embeddings]
    agreement = sum(np.square(u.T @ other, dtype=np.float64).sum() for u, other in pairs)
    return sum(map(solvers.eigen.trace, affinities, embeddings)) + coupling * agreement


def _centroid(embeddings: Sequence[Floats]) -> Floats:
    return solvers.eigen.left_singular(np.hstack(embeddings), embeddings[0].shape[1])[0]


METHOD = Method(
    id="coreg-spectral",
    family="spectral",
    summary="A spectral embedding of each view, drawn towards the others' (pairwise) or a consensus (centroid). "
    "The pairwise form labels all the embeddings side by side, where the authors take the first view's.",
    reference="Kumar, Rai and Daume, Co-regularized multi-view spectral clustering, NIPS 2011",
    params=Params,
    capabilities=on_graphs.capabilities(
        min_views=2, curve=CurveKind(name="association and agreement", direction="increasing", monotone=True)
    ),
    recipe="graph",
    fit=fit,
    memory=on_graphs.memory,
    check=on_graphs.check,
)
