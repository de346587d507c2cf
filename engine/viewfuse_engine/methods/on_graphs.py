"""What the methods on similarity graphs share: building the graphs, and labelling an embedding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods.declaration import Capabilities, Fit, Problem, Shape, Table, Weights
from viewfuse_engine.methods.parts import embedded_bytes, warn_of_takeover
from viewfuse_engine.methods.restarts import RestartParams, Restarts
from viewfuse_engine.monitor import Curve
from viewfuse_engine.placement.neighbour_vote import NeighbourVote
from viewfuse_engine.prepare.prepared import Prepared

GraphKind = Literal["knn", "adaptive", "epsilon", "full"]
# The epsilon and full graphs compare every pair of samples.
MAX_PAIRWISE_SAMPLES = 10_000
GRAPHS = (
    "The graph of a feature view: neighbours with Gaussian (`knn`) or linearly falling (`adaptive`) weights, "
    "all pairs within a typical neighbour distance (`epsilon`), or a Gaussian on all pairs (`full`)."
)
NEIGHBOURS = "Neighbours of each sample in a feature view; at most the mean size of a cluster, less 1."


class GraphParams(RestartParams):
    graph: GraphKind = Field("knn", description=GRAPHS)
    n_neighbours: int = Field(30, ge=1, le=500, description=NEIGHBOURS)
    regularisation: float = Field(
        1.0,
        ge=0,
        le=100,
        description="For a graph view: this many times its mean degree is added to every degree, so that a few "
        "dangling nodes do not become a cluster.",
    )


class CutParams(GraphParams):
    cut: Literal["ncut", "ratiocut"] = Field(
        "ncut", description="Balance clusters by their links (`ncut`) or by their sizes (`ratiocut`)."
    )


@dataclass(frozen=True, eq=False)
class Graphs:
    """Similarities over all the samples, and the regularisation of each."""

    similarities: list[Matrix]
    regularisations: list[float]
    used: dict[str, Any]

    def affinities(self, cut: str = "ncut") -> list[Matrix]:
        """I - L for each graph's Laplacian L: normalised, or for RatioCut divided by the mean degree."""
        if cut == "ratiocut":
            return [solvers.graphs.ratio_affinity(graph) for graph in self.similarities]
        return list(map(solvers.graphs.normalised, self.similarities, self.regularisations))


def neighbour_count(problem: Problem, wanted: int) -> int:
    return max(1, min(wanted, max(2, problem.n // problem.k_range[0] - 1), problem.n - 1))


def neighbours_of(view: Prepared, count: int, problem: Problem) -> "solvers.neighbours.Neighbours":
    if ("neighbours", count) not in view.memo:
        view.memo["neighbours", count] = solvers.neighbours.among(view.data, count, problem.monitor)
    return view.memo["neighbours", count]


def graphs(problem: Problem, params: GraphParams, views: Sequence[Prepared] | None = None) -> Graphs:
    """One for each view. It warns if together they fall into more pieces than there are clusters."""
    views, count, built = views or problem.views, neighbour_count(problem, params.n_neighbours), []
    for position, view in enumerate(views):
        problem.monitor.tick("building graphs", position / len(views))
        graph = view.data if view.is_adjacency else _graph(view, params.graph, count, problem)
        built.append(solvers.graphs.on_all_samples(graph, view.rows, problem.n))
    warn_of_components(problem, built)
    problem.monitor.tick("fitting")
    regularisations = [params.regularisation if view.is_adjacency else 0.0 for view in views]
    return Graphs(built, regularisations, {"n_neighbours": count})


def _graph(view: Prepared, kind: GraphKind, count: int, problem: Problem) -> Matrix:
    match kind:
        case "knn":
            return solvers.graphs.knn(neighbours_of(view, count, problem))
        case "adaptive":
            return solvers.graphs.adaptive(neighbours_of(view, count + 1, problem))
        case "epsilon":
            return solvers.graphs.epsilon(view.data, neighbours_of(view, count, problem))
        case "full":
            return solvers.graphs.full(view.data)


def warn_of_components(problem: Problem, similarities: Sequence[Matrix]) -> None:
    sizes = np.sort(np.bincount(solvers.graphs.components(similarities)))[::-1]
    if len(sizes) > problem.k:
        listed = ", ".join(map(str, sizes[:8])) + (", ..." if len(sizes) > 8 else "")
        problem.monitor.warn(
            f"The graphs fall into {len(sizes)} unconnected groups (of sizes {listed}), more than the {problem.k} "
            "clusters asked for, so nothing says which groups belong together. Ask for more clusters, add a view "
            "that links them, or raise n_neighbours."
        )


def labelled(
    problem: Problem,
    params: RestartParams,
    vectors: Floats,
    weights: Weights,
    curve: Curve | None,
    used: dict[str, Any],
    outputs: dict[str, Table] | None = None,
    unit_rows: bool = True,
) -> Fit:
    """k-means on the rows of the eigenvectors, scaled to length 1 unless `unit_rows` is off."""
    embedding = solvers.rows.unit_rows(vectors) if unit_rows else vectors * np.float32(problem.n**0.5)
    restarts = Restarts.on(embedding, problem, params)
    distances = solvers.centres.squared_distances(embedding, restarts.best(problem).centres)
    labels, confidence = solvers.centres.least_and_margin(distances)
    fit = voted(problem, labels, weights, curve, used, outputs)
    return restarts.reported_in(replace(fit, confidence=confidence, embedding=embedding))


def voted(
    problem: Problem,
    labels: Ints,
    weights: Weights,
    curve: Curve | None,
    used: dict[str, Any],
    outputs: dict[str, Table] | None = None,
) -> Fit:
    """A fit whose new samples are placed by their neighbours' vote."""
    warn_of_takeover(problem, weights)
    rule = NeighbourVote.of(problem.views, labels, weights.values)
    return Fit(labels, weights, curve, rule, outputs=outputs or {}, used=used)


def cut_once(
    problem: Problem, params: CutParams, affinity: Matrix, weights: Weights, used: dict[str, Any]
) -> Fit:
    """Label the leading eigenvectors of one affinity. The curve is the relaxed cut."""
    spectrum = solvers.eigen.top(affinity, problem.k, monitor=problem.monitor)
    curve, outputs = relaxed_cut(problem, 1 - spectrum.values)
    return labelled(problem, params, spectrum.vectors, weights, curve, used, outputs, params.cut == "ncut")


def relaxed_cut(problem: Problem, eigenvalues: Floats) -> tuple[Curve, dict[str, Table]]:
    """From a Laplacian's least eigenvalues: a curve of their sum alone, and a table of them."""
    problem.monitor.step(eigenvalues.sum())
    return replace(problem.monitor.curve, converged=True), {"eigenvalues": {"eigenvalue": eigenvalues}}


def capabilities(**others: Any) -> Capabilities:
    return Capabilities(**{"kinds": ("features", "graph"), "confidence": True, "embedding": True} | others)


def check(shape: Shape, params: GraphParams) -> None:
    if _compares_all_pairs(shape, params) and shape.n > MAX_PAIRWISE_SAMPLES:
        message = (
            f"The {params.graph} graph compares every pair of samples, and takes at most {MAX_PAIRWISE_SAMPLES:,}. "
            "Use the knn graph."
        )
        raise InputError("method_unsuitable", message, parameter="params.graph")


def memory(shape: Shape, params: GraphParams) -> int:
    """Each view's graph in a few forms, and a block of vectors for each view and for the eigensolver."""
    count = len(shape.views)
    links = 8 * shape.n if _compares_all_pairs(shape, params) else 48 * params.n_neighbours
    vectors = 4 * (1.25 * shape.k + 12) * (4 * count + 10)
    return embedded_bytes(shape) + 2 * shape.data_bytes + int(shape.n * ((count + 1) * links + vectors))


def _compares_all_pairs(shape: Shape, params: GraphParams) -> bool:
    return params.graph in ("epsilon", "full") and any(view.kind == "features" for view in shape.views)
