"""Small pieces of declarations and results that methods of any family use."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods.declaration import Problem, Shape, Table, Weights
from viewfuse_engine.monitor import Monitor

# A learned share above this means that the other views hardly count.
TAKEOVER = 0.9

SweepLimit = Annotated[int, Field(ge=1, le=10_000, description="The most iterations of one run.")]
Tolerance = Annotated[
    float,
    Field(ge=0, le=1, description="Stop when an iteration changes the objective by no more than this share."),
]
Gamma = Annotated[
    float,
    Field(
        gt=1.01, le=50, description="The exponent on the view weights. Near 1, one view takes all the weight."
    ),
]
Floor = Annotated[
    float,
    Field(
        ge=0,
        le=100,
        description="Added to every view's cost, as a share of the cost of no clustering, so that a narrow view "
        "cannot take over just by being easy to cluster. 0 is the paper's method.",
    ),
]


def fixed_weights(problem: Problem) -> Weights:
    given = (
        "The shares given in view_weights."
        if problem.view_weights is not None
        else "Every view counts equally."
    )
    return Weights("fixed", problem.fixed_weights, f"{given} This method learns no weights.")


def warn_of_takeover(problem: Problem, weights: Weights) -> None:
    shares = weights.values / weights.values.sum()
    if weights.kind == "learned" and len(shares) > 1 and shares.max() > TAKEOVER:
        problem.monitor.warn(
            f"View '{problem.views[int(shares.argmax())].name}' has {shares.max():.0%} of the weight. This method "
            "favours the view with the tightest clusters, which need not be the most useful. Compare with auto."
        )


def sweeps(monitor: Monitor, max_iter: int, tol: float) -> Iterator[int]:
    """Counts sweeps until the objective, which each must report to the monitor, has settled."""
    for sweep in range(max_iter):
        yield sweep
        if solvers.lloyd.settled(monitor.curve.values, tol):
            monitor.curve.converged = True
            return


def by_sample(problem: Problem, name: str, values: Floats) -> Table:
    """A row a sample, with a column `name`_<view> from each row of `values`."""
    columns = {
        f"{name}_{view.name}": row.astype(np.float32) for view, row in zip(problem.views, values, strict=True)
    }
    return {"sample": np.arange(problem.n), **columns}


def embedded_bytes(shape: Shape, copies: int = 2) -> int:
    """The data, its scaled form on the way, and copies of the coordinates that the `embedded` recipe keeps."""
    width = sum(min(view.n_features, max(50, 3 * shape.k)) for view in shape.views)
    return 2 * shape.data_bytes + copies * 4 * shape.n * width
