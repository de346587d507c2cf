"""What cp and tvcp share: a tensor whose slices are the views, its decomposition, and the labels."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import on_embeddings, on_graphs
from viewfuse_engine.methods.declaration import Capabilities, CurveKind, Fit, Problem, Shape, Table, Weights
from viewfuse_engine.methods.on_devices import DEVICES
from viewfuse_engine.methods.on_graphs import GraphParams
from viewfuse_engine.methods.parts import SweepLimit, Tolerance, sweeps
from viewfuse_engine.placement.embedded_centre import Linear
from viewfuse_engine.prepare.prepared import RecipeName

# Below this product of their cosines, two components are growing by cancelling each other.
CANCELLING = -0.9
MEANING = "The size of each view's slice in the model. The fit does not weigh the views."


class SliceParams(GraphParams):
    tensor: Literal["graphs", "features"] = Field(
        "graphs",
        description="Stack each view's graph, or the views themselves, which must then have the same columns "
        "in the same units, such as one set of measurements at several times.",
    )
    rank: int | None = Field(None, ge=1, le=2000, description="The number of components; k by default.")
    max_iter: SweepLimit = 100
    tol: Tolerance = 1e-5


@dataclass(frozen=True, eq=False)
class Model:
    """A decomposition in progress. Its curve is the share of the tensor that it explains, less any penalty."""

    problem: Problem
    params: SliceParams
    decomposition: "solvers.cp.Decomposition"
    # What the slices were divided by, for a squared norm of 1 in all.
    norm: float
    used: dict[str, Any]

    @classmethod
    def of(cls, problem: Problem, params: SliceParams, normalised: bool) -> "Model":
        """`normalised` graphs count equally; otherwise a view with more or heavier links counts for more."""
        used: dict[str, Any] = {}
        if params.tensor == "graphs":
            graphs = on_graphs.graphs(problem, params)
            slices, used = graphs.affinities() if normalised else _levelled(graphs), graphs.used
        else:
            slices = _centred_features(problem)
        norm = (
            float(sum(solvers.rows.squared_norms(part).sum(dtype=np.float64) for part in slices)) ** 0.5
            or 1.0
        )
        slices = [part * np.float32(1 / norm) for part in slices]
        rank = min(params.rank or problem.k, problem.n)
        if params.tensor == "graphs":
            mean = solvers.graphs.mixed(slices, np.ones(len(slices)))
            start = [_localised(solvers.eigen.top(mean, rank, tol=1e-3, monitor=problem.monitor).vectors)] * 2
        else:
            start = _singular_start(slices, rank, problem.seed)
        tensor = solvers.tensors.Slices(slices, params.tensor == "graphs", problem.device)
        decomposition = solvers.cp.Decomposition(tensor, start, problem.device)
        return cls(problem, params, decomposition, norm, used | {"rank": rank})

    def solve(self, penalty: float = 0.0) -> None:
        monitor = self.problem.monitor
        monitor.restart()
        for _ in sweeps(monitor, self.params.max_iter, self.params.tol):
            monitor.step(self.decomposition.sweep(penalty))

    def labelled(self) -> Fit:
        problem, loadings = self.problem, self.decomposition.loadings
        (u, b), congruence = self.decomposition.factors, self.decomposition.congruence
        if congruence.min() < CANCELLING:
            problem.monitor.warn(
                "Two components nearly cancel each other, so neither means much. Lower params.rank."
            )
        sizes = np.sqrt(np.abs((loadings @ ((u.T @ u) * (b.T @ b)) * loadings).sum(axis=1)))
        weights = Weights("derived", sizes + 1e-12, MEANING)
        if self.params.tensor == "graphs":
            fit = on_graphs.labelled(problem, self.params, u, weights, problem.monitor.curve, self.used)
        else:
            solve = np.linalg.pinv((b.T @ b) * (loadings.T @ loadings), 1e-6) * np.linalg.norm(
                loadings, axis=0
            )
            maps = [
                Linear((b * row @ solve * problem.n**0.5 / self.norm).astype(np.float32)) for row in loadings
            ]
            fit = replace(on_embeddings.labelled(problem, self.params, maps, self.used), weights=weights)
        return replace(
            fit, outputs=fit.outputs | {"loadings": self.by_view("component", "loading", self.signed)}
        )

    @property
    def signed(self) -> Floats:
        """The loadings in the slices' units, for factors whose columns have positive sums."""
        u, b = self.decomposition.factors
        return self.norm * self.decomposition.loadings * np.where(u.sum(axis=0) * b.sum(axis=0) < 0, -1, 1)

    def by_view(self, column: str, value: str, values: Floats) -> Table:
        """A row for each column of `values` and each view."""
        views, count = [view.name for view in self.problem.views], values.shape[1]
        return {
            column: np.repeat(np.arange(count), len(views)),
            "view": views * count,
            value: values.T.ravel(),
        }


def _levelled(graphs: on_graphs.Graphs) -> list[Matrix]:
    """Every graph is normalised by the degrees of their sum: hubs are tamed, but a busy view stays busy."""
    degrees = np.sum([solvers.graphs.degrees(graph) for graph in graphs.similarities], axis=0)
    degrees = degrees + float(max(graphs.regularisations) * degrees.mean() + 1e-30)
    return [solvers.graphs.scaled(graph, degrees**-0.5) for graph in graphs.similarities]


def _localised(vectors: Floats) -> Floats:
    """Eigenvectors mix the communities. This rotation (Damle, Minden and Ying, 2019) gives each column one."""
    from scipy.linalg import polar, qr

    pivots = qr(vectors.T, mode="r", pivoting=True)[1][: vectors.shape[1]]
    return vectors @ polar(vectors[pivots].T)[0]


def _centred_features(problem: Problem) -> list[Matrix]:
    first = problem.views[0]
    for view in problem.views:
        if view.transform.feature_names(view.view) != first.transform.feature_names(first.view):
            raise _not_a_tensor(
                view.name, f"has other columns than '{first.name}', or has them in another order"
            )
    # Centring would fill a sparse view.
    dense = all(isinstance(view.data, np.ndarray) for view in problem.views)
    return [view.data - view.data.mean(axis=0) if dense else view.data for view in problem.views]


def _singular_start(slices: list[Matrix], rank: int, seed: int) -> list[Floats]:
    """The leading axes of the columns and each one's leading scores, with a little noise to part equal ones."""
    rng, (n, width) = np.random.default_rng(seed), slices[0].shape
    stride = -(-n // 2000)
    axes = solvers.reduction.principal_axes(
        solvers.rows.side_by_side([part[::stride].T for part in slices]).T, rank
    )
    b = np.hstack([axes, rng.standard_normal((width, rank - axes.shape[1]), np.float32)])
    scores = np.stack([part @ b for part in slices]).T
    mixes = np.linalg.eigh((scores.mT @ scores).astype(np.float64))[1][:, :, -1:].astype(np.float32)
    u = (scores @ mixes)[:, :, 0].T
    return [u + 1e-3 * u.std() * rng.standard_normal(u.shape, np.float32), b]


def _not_a_tensor(view: str, reason: str) -> InputError:
    message = f"The views do not stack into a tensor of features: '{view}' {reason}. Leave params.tensor out."
    return InputError("method_unsuitable", message, parameter="params.tensor", view=view)


def recipe(params: SliceParams) -> RecipeName:
    return "graph" if params.tensor == "graphs" else "none"


def check(shape: Shape, params: SliceParams) -> None:
    if params.tensor == "graphs":
        on_graphs.check(shape, params)
        return
    first = shape.views[0]
    for view in shape.views:
        if view.kind == "graph":
            raise _not_a_tensor(view.name, "is a graph")
        if view.n_present < shape.n:
            raise _not_a_tensor(view.name, f"has only {view.n_present} of the {shape.n} samples")
        if view.n_features != first.n_features:
            raise _not_a_tensor(
                view.name, f"has {view.n_features} columns and '{first.name}' {first.n_features}"
            )


def capabilities(curve: str, **others: Any) -> Capabilities:
    kind = CurveKind(name=curve, direction="increasing", monotone=True)
    return on_graphs.capabilities(curve=kind, missing_views=True, devices=DEVICES, **others)


def memory(shape: Shape, params: SliceParams) -> int:
    ranked = replace(shape, k=max(shape.k, min(params.rank or 0, shape.n)))
    return on_graphs.memory(ranked, params) + (2 * shape.data_bytes if params.tensor == "features" else 0)
