"""What methods share that fit a dense sample of the data on a torch device."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods.declaration import Problem, Shape
from viewfuse_engine.methods.parts import embedded_bytes
from viewfuse_engine.methods.restarts import RestartParams
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.placement.forward_pass import Inlet
from viewfuse_engine.placement.rule import CHUNK_ROWS
from viewfuse_engine.prepare.prepared import Prepared

DEVICES: tuple[Literal["cpu", "cuda"], ...] = ("cpu", "cuda")
MAX_COLUMNS = 1024

InletFit = Callable[[Prepared, Monitor], Inlet]


class SampleParams(RestartParams):
    sample_size: int = Field(
        20_000, ge=100, le=10**9, description="Fit on at most this many random samples, then place them all."
    )


def sample(problem: Problem, params: SampleParams) -> tuple[list[Prepared], int]:
    """The views of the samples to fit on, and their number. A view that few samples have is never missed."""
    size = max(params.sample_size, problem.k)
    if problem.n <= size:
        return problem.views, problem.n
    rng = np.random.default_rng(problem.seed)
    chosen = np.zeros(problem.n, bool)
    chosen[rng.choice(problem.n, size, replace=False)] = True
    for view in problem.views:
        if not chosen[view.rows].any():
            chosen[rng.permutation(view.rows)[: size // 10]] = True
    samples = np.flatnonzero(chosen)
    return [view.take(samples) for view in problem.views], len(samples)


def columns(view: Prepared, monitor: Monitor) -> tuple[Matrix | None, Floats]:
    """A matrix that picks the columns that vary most, if there are too many; and those columns, dense."""
    width = view.data.shape[1]
    if width <= MAX_COLUMNS:
        return None, solvers.rows.dense(view.data)
    monitor.warn(
        f"View '{view.name}': of its {width:,} columns, the {MAX_COLUMNS:,} that vary most were used."
    )
    kept = np.sort(np.argsort(-solvers.rows.variances(view.data), kind="stable")[:MAX_COLUMNS])
    return sp.eye_array(width, dtype=np.float32, format="csr")[:, kept], solvers.rows.dense(
        view.data[:, kept]
    )


def centred(view: Prepared, monitor: Monitor, variance: float) -> Inlet:
    """Gives the view this total variance."""
    picker, values = columns(view, monitor)
    origin = values.mean(axis=0, dtype=np.float64).astype(np.float32)
    total = float(np.square(values - origin, dtype=np.float64).sum()) / len(values)
    return Inlet(picker, origin, (variance / total) ** 0.5 if total > 1e-30 else 1.0)


def position_of(name: str, names: Sequence[str], parameter: str) -> int:
    if name not in names:
        message = f"{parameter}: '{name}' is not among the views that are fitted: {', '.join(names)}."
        raise InputError("unknown_view", message, parameter=parameter, view=name)
    return names.index(name)


def finite(values: Floats) -> Floats:
    if not (np.abs(values) < 1e15).all():
        message = "The training diverged. Lower params.learning_rate."
        raise InputError("numerical_failure", message, parameter="params.learning_rate")
    return values


def widest(shape: Shape, reduced: bool) -> int:
    """`reduced` is whether the views are prepared as `embedded`."""
    return min(max(view.n_features for view in shape.views), max(64, 3 * shape.k) if reduced else MAX_COLUMNS)


def sample_bytes(shape: Shape, params: SampleParams, reduced: bool) -> int:
    """The data, and a few dense copies of the sample and of one chunk of the rest."""
    rows = min(shape.n, params.sample_size + CHUNK_ROWS)
    return embedded_bytes(shape, copies=1) + 12 * rows * len(shape.views) * (
        widest(shape, reduced) + 4 * shape.k
    )
