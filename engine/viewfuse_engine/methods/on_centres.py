"""What the k-means family shares: its parameters, its starts, and the choice among them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.methods.declaration import Capabilities, CurveKind, Fit, Problem, Shape, Table, Weights
from viewfuse_engine.methods.parts import SweepLimit, Tolerance, embedded_bytes, warn_of_takeover
from viewfuse_engine.methods.restarts import RestartParams, Restarts
from viewfuse_engine.monitor import Curve
from viewfuse_engine.placement.nearest_centre import NearestCentre
from viewfuse_engine.placement.rule import Rule

# The method's own loop runs from this many of the best distinct k-means runs.
STARTS = 3


class SweepParams(RestartParams):
    max_iter: SweepLimit = 100
    tol: Tolerance = 1e-5


class PatientParams(RestartParams):
    max_iter: SweepLimit = 100
    patience: int = Field(
        5, ge=1, le=1000, description="Stop after this many sweeps that beat no earlier one."
    )


@dataclass(frozen=True, eq=False)
class Run:
    """The outcome of one start. The one with the least `cost` is kept."""

    cost: float
    rule: Rule
    weights: Weights
    outputs: dict[str, Table] = field(default_factory=dict)


def capabilities(curve: str, monotone: bool = True, **others: Any) -> Capabilities:
    kind = CurveKind(name=curve, direction="decreasing", monotone=monotone)
    return Capabilities(**{"kinds": ("features", "graph"), "confidence": True, "curve": kind} | others)


def memory(shape: Shape, _: object) -> int:
    """A joined copy of the views, and a few distances by view, sample and cluster."""
    return embedded_bytes(shape, copies=3) + 12 * shape.n * shape.k * (len(shape.views) + 1)


def memory_unreduced(shape: Shape, params: object) -> int:
    """For a recipe that keeps every column: centres and their sums are then as wide as the data."""
    width = sum(view.n_features for view in shape.views)
    return memory(shape, params) + 3 * shape.data_bytes + 100 * shape.k * width


def patient_sweeps(problem: Problem, params: PatientParams) -> Iterator[int]:
    """Counts sweeps until a curve that may rise or cycle has stopped setting records."""
    curve, record, since = problem.monitor.curve, np.inf, 0
    for sweep in range(params.max_iter):
        yield sweep
        value = curve.values[-1]
        record, since = (value, 0) if value + 1e-5 * abs(value) < record else (record, since + 1)
        if since >= params.patience or solvers.lloyd.settled(curve.values, 0):
            curve.converged = True
            return


def best_run(
    problem: Problem,
    params: RestartParams,
    run: Callable[[Ints], Run],
    blocks: Sequence[Matrix] | None = None,
    more_starts: Sequence[Ints] = (),
    used: dict[str, Any] | None = None,
) -> Fit:
    """Start `run` from k-means on `blocks` (the views by default). The best run's rule gives the labels."""
    joined = solvers.rows.side_by_side([view.data for view in problem.views] if blocks is None else blocks)
    restarts = Restarts.on(joined, problem, params)
    outcomes: list[tuple[Run, Curve]] = []
    for labels in [*_starts(restarts, problem), *more_starts]:
        curve = problem.monitor.restart()
        outcomes.append((run(labels), curve))
    best, problem.monitor.curve = min(outcomes, key=lambda outcome: outcome[0].cost)
    warn_of_takeover(problem, best.weights)
    placed = best.rule.place(problem.views, problem.n)
    fit = Fit(
        placed.labels,
        best.weights,
        problem.monitor.curve,
        best.rule,
        placed.confidence,
        None,
        best.outputs,
        used or {},
    )
    return restarts.reported_in(fit)


def _starts(restarts: Restarts, problem: Problem) -> list[Ints]:
    if len(restarts.runs[0].labels) < problem.n:
        return [restarts.best(problem).labels]
    distinct = restarts.runs[:1]
    for run in restarts.runs[1:]:
        if run.objective > distinct[-1].objective * (1 + 1e-4):
            distinct.append(run)
    return [run.labels for run in distinct[:STARTS]]


def per_column(blocks: Sequence[Matrix]) -> list[Matrix]:
    """Views of z-scores, scaled so that a wide one counts no more than a narrow one."""
    return [block * np.float32(block.shape[1] ** -0.5) for block in blocks]


def with_feature_weights(
    centres: Sequence[Floats], views: Floats, features: Sequence[Floats]
) -> NearestCentre:
    factors = [np.sqrt(weights).astype(np.float32) for weights in features]
    return NearestCentre([c * f for c, f in zip(centres, factors, strict=True)], views, maps=factors)


def feature_weights_table(problem: Problem, weights: Sequence[Floats]) -> Table:
    names = [view.transform.feature_names(view.view) for view in problem.views]
    return {
        "view": [view.name for view, own in zip(problem.views, names, strict=True) for _ in own],
        "feature": [name for own in names for name in own],
        "weight": np.concatenate(weights),
    }
