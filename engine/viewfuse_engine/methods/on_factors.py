"""What the factorization methods share: their parameters, their start, and labelling their coefficients."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import Capabilities, CurveKind, Fit, Problem, Shape, Table, Weights
from viewfuse_engine.methods.parts import SweepLimit, embedded_bytes
from viewfuse_engine.methods.restarts import RestartParams, Restarts
from viewfuse_engine.methods.top_features import top_features
from viewfuse_engine.placement.fold_in import Coder, FoldIn, directions
from viewfuse_engine.placement.nearest_centre import by_least_cost
from viewfuse_engine.prepare import signs
from viewfuse_engine.prepare.prepared import Prepared, RecipeName
from viewfuse_engine.prepare.recipes import prepare

FAMILY = "factorization"
# Added to a start's memberships of 0 and 1, so that a multiplicative step can move them.
LIFT = 0.05


class DescentParams(RestartParams):
    init: Literal["kmeans", "random"] = Field(
        "kmeans", description="Start from k-means on the embedded views, or from random coefficients."
    )
    max_iter: SweepLimit = 200
    tol: float = Field(
        1e-5,
        ge=0,
        le=1,
        description="Stop when a sweep gains less than this share of the loss of an empty model.",
    )


class FactorParams(DescentParams):
    rank: int | None = Field(None, ge=1, le=2000, description="Components; by default, one a cluster.")


class NonNegativeParams(FactorParams):
    negatives: Literal["shift", "split", "error"] = Field(
        "shift",
        description="`shift` measures each dense column from its least value. `split` centres it, and makes two "
        "columns of what lies above and below. Both split a sparse view's negative values. `error` refuses any.",
    )


def recipe(params: NonNegativeParams) -> RecipeName:
    return "unit-variance" if params.negatives in ("split", "semi") else "non-negative"


def non_negative(problem: Problem, params: NonNegativeParams) -> Problem:
    """The problem with its views as they will be factorized."""
    if params.negatives == "split":
        return replace(problem, views=[signs.split(view) for view in problem.views])
    for view in problem.views:
        if params.negatives in ("shift", "error") and signs.has_negatives(
            view.view.data if params.negatives == "error" else view.data
        ):
            message = (
                f"View '{view.name}' has negative values, which a non-negative factorization cannot fit. Set "
                "params.negatives to split, or to shift with the method's own preparation; or use deep-semi-nmf."
            )
            raise InputError("negative_values", message, view=view.name)
    return problem


def require_connected(problem: Problem) -> None:
    """Only samples that have several views can make a component mean the same in those views."""
    present = np.zeros((len(problem.views), problem.n), np.float32)
    for own, view in zip(present, problem.views, strict=True):
        own[view.rows] = 1
    if (pieces := solvers.graphs.components([present @ present.T])).any():
        first, other = problem.views[0].name, problem.views[int(np.flatnonzero(pieces != pieces[0])[0])].name
        message = (
            f"No sample ties view '{other}' to view '{first}', even through other views, so their clusters cannot "
            "be matched. Check that they use the same ids, or upload links between them and use cmvnmf."
        )
        raise InputError("views_not_connected", message, view=other)


def rank_of(problem: Problem, params: FactorParams) -> int:
    return min(params.rank or problem.k, problem.n)


def embedded(problem: Problem) -> list[Prepared]:
    """The views as a few coordinates, in which distances mean more than among thousands of columns."""
    views = []
    for position, view in enumerate(problem.views):
        problem.monitor.tick("finding a start", position / len(problem.views))
        views.append(prepare(view.view, "embedded", problem.k))
    return views


def coordinates(problem: Problem) -> Floats:
    """The embedded views side by side. A sample lies at the centre of a view that it lacks."""
    blocks = []
    for view, share in zip(embedded(problem), problem.fixed_weights, strict=True):
        blocks.append(np.zeros((problem.n, view.data.shape[1]), np.float32))
        blocks[-1][view.rows] = view.data * np.float32(share**0.5)
    return np.hstack(blocks)


def first_coefficients(
    problem: Problem, params: DescentParams, x: Matrix | None = None, rank: int = 0
) -> Floats:
    """rank x n, the same for every view so that a component means the same in all. `x` is clustered for it."""
    n = problem.n if x is None else x.shape[0]
    rank = min(rank or getattr(params, "rank", None) or problem.k, n)
    labels: Ints
    if params.init == "random":
        labels = np.random.default_rng(problem.seed).permutation(n) % rank
    else:
        x = coordinates(problem) if x is None else x
        labels = solvers.lloyd.kmeans(x, rank, problem.seed, params.n_init, monitor=problem.monitor).labels
    problem.monitor.tick("fitting")
    return memberships(labels, rank)


def memberships(labels: Ints, rank: int) -> Floats:
    w = np.full((rank, len(labels)), LIFT / rank, np.float32)
    w[labels, np.arange(len(labels))] += 1 - LIFT
    return w


def first_basis(x: Matrix, w: Floats) -> Floats:
    """Each component's mean row."""
    return solvers.operands.Data(x).down(w) / w.sum(axis=1, keepdims=True)


def affinities(problem: Problem, n_neighbours: int) -> tuple[list[Matrix], dict[str, Any]]:
    """Each view's normalised graph: its own links, or the neighbours among its embedded rows."""
    views = [
        view if view.is_adjacency else reduced
        for view, reduced in zip(problem.views, embedded(problem), strict=True)
    ]
    graphs = on_graphs.graphs(
        problem, on_graphs.GraphParams(n_neighbours=n_neighbours, regularisation=0), views
    )
    return graphs.affinities(), graphs.used


def descend(
    problem: Problem,
    params: FactorParams,
    state: Sequence[Floats],
    sweep: Callable[[], float],
    momentum: bool = True,
) -> None:
    """The loss of an empty model is about 1 for each row of each view."""
    least_gain = params.tol * sum(len(view.rows) for view in problem.views)
    solvers.descent.descend(state, sweep, problem.monitor, params.max_iter, least_gain, momentum)


def folded_in(
    problem: Problem, params: FactorParams, coder: Coder, bases: Sequence[Floats], weights: Weights
) -> Fit:
    """The last step for the coefficients is the one that new samples get, so that the two agree."""
    problem.monitor.tick("labelling")
    w, axes = coder.coefficients(problem.views, problem.n), model_axes(problem, bases, weights)
    fit, centres = clustered(problem, params, w, axes, weights)
    return _with_bases(problem, replace(fit, rule=FoldIn(coder, axes, centres)), w, bases)


def voted(
    problem: Problem, params: FactorParams, w: Floats, bases: Sequence[Floats], weights: Weights
) -> Fit:
    """For coefficients that a graph has shaped: a new sample takes its neighbours' label."""
    fit, _ = clustered(problem, params, w, model_axes(problem, bases, weights), weights)
    rule = on_graphs.voted(problem, fit.labels, weights, None, {}).rule
    return _with_bases(problem, replace(fit, rule=rule), w, bases)


def _with_bases(problem: Problem, fit: Fit, w: Floats, bases: Sequence[Floats]) -> Fit:
    return extended(
        fit, {"bases": top_features(problem.views, [w] * len(bases), [fit.labels] * len(bases), bases)}
    )


def model_axes(problem: Problem, bases: Sequence[Floats], weights: Weights) -> Floats:
    """Maps coefficients to points that lie as the modelled rows do, with each view at a total variance of 1.

    Distances between the coefficients themselves depend on how the bases are scaled and on how much they overlap.
    In counts only a row's direction matters. In measurements its length does too, so they add a constant
    coordinate, which turns length into direction.
    """
    rank = len(bases[0])
    metric = np.zeros((rank + 1, rank + 1))
    for view, h, weight in zip(problem.views, bases, weights.values, strict=True):
        sample = view.data[:: len(view.rows) // 5000 + 1]
        spread = solvers.rows.variances(sample).sum() + 1e-4 * solvers.operands.Data(sample).mean_square
        metric[:rank, :rank] += weight * solvers.operands.gram(h) / spread
        metric[rank, rank] += 0 if mostly_zeros(sample) else weight
    values, vectors = np.linalg.eigh(metric)
    axes = (vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T).astype(np.float32)
    return axes if metric[rank, rank] else axes[:, :rank]


def mostly_zeros(data: Matrix) -> bool:
    return not isinstance(data, np.ndarray) or int(np.count_nonzero(data)) < data.size / 3


def clustered(
    problem: Problem, params: FactorParams, w: Floats, axes: Floats, weights: Weights
) -> tuple[Fit, Floats]:
    """k-means on the directions of the modelled rows: the fit without a rule, and the centres."""
    embedding = directions(w, axes)
    restarts = Restarts.on(embedding, problem, params)
    centres = restarts.best(problem).centres
    placed = by_least_cost(solvers.centres.squared_distances(embedding, centres))
    curve, used = problem.monitor.curve, {"rank": len(w)}
    fit = Fit(placed.labels, weights, curve, None, placed.confidence, embedding, {}, used, problem.views)
    return restarts.reported_in(fit), centres


def extended(fit: Fit, outputs: dict[str, Table] | None = None, **used: Any) -> Fit:
    return replace(fit, outputs=fit.outputs | (outputs or {}), used=fit.used | used)


def capabilities(**others: Any) -> Capabilities:
    curve = CurveKind(name="objective", direction="decreasing", monotone=True)
    usual = {"kinds": ("features", "graph"), "confidence": True, "embedding": True, "curve": curve}
    return Capabilities(**usual | others)


def memory(shape: Shape, params: FactorParams, copies: int = 2, rank: int = 0) -> int:
    """`copies` of the prepared data, the embedded views, and each view's factors with their working copies."""
    rank = rank or params.rank or shape.k
    lengths = sum(shape.n + view.n_features for view in shape.views)
    return embedded_bytes(shape) + copies * shape.data_bytes + 24 * rank * (lengths + 2 * shape.n)
