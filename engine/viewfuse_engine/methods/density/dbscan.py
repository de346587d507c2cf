"""Multi-view DBSCAN: a sample's neighbourhood is the union or the intersection of its neighbourhoods."""

from typing import Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import Capabilities, Fit, Method, Params, Problem, Shape
from viewfuse_engine.methods.parts import by_sample, embedded_bytes, fixed_weights
from viewfuse_engine.placement.nearest_core import NearestCore

# Without a given radius, this share of the samples become core samples.
CORE_SHARE = 0.8


class DbscanParams(Params):
    combine: Literal["intersection", "union"] = Field(
        "intersection",
        description="`intersection` suits views that each merge other clusters; `union`, views that each miss links.",
    )
    min_samples: int = Field(
        5, ge=2, le=1000, description="In a core sample's neighbourhood, itself included."
    )
    radius: float | None = Field(
        None,
        gt=0,
        le=1e6,
        description="In each view, times its median distance to the last of `min_samples`. By default the radius "
        "at which 80% of samples are core samples; see the output `core_distances`.",
    )


def fit(problem: Problem, params: DbscanParams) -> Fit:
    count, monitor = max(2, min(params.min_samples, problem.n // 2)), problem.monitor
    blocks, union = [view.data for view in problem.views], params.combine == "union"
    reaches = np.sqrt(
        [on_graphs.neighbours_of(view, count - 1, problem).squared[:, -1] for view in problem.views]
    )
    # Among duplicates the median is 0, and the view's spread must give the scale.
    spreads = np.sqrt([solvers.rows.variances(block).sum() for block in blocks])
    units = np.maximum(np.median(reaches, axis=1), 0.01 * spreads + 1e-12)
    core_distances = solvers.density.core_distances(blocks, units, union, count, monitor)
    radius = params.radius or 1.001 * max(
        float(np.quantile(core_distances, CORE_SHARE, method="higher")), 1.0
    )
    cores = np.flatnonzero(core_distances <= radius)
    bases = [block[cores] for block in blocks]
    rule = NearestCore(
        bases, solvers.density.linked(bases, radius * units, union, monitor), radius * units, union
    )
    labels = rule.place(problem.views, problem.n).labels
    if labels.max() < 1:
        found = "one cluster" if len(cores) else "no cluster"
        monitor.warn(
            f"A radius of {radius:.3g} gives {found}. Choose another from the output `core_distances`."
        )
    table = by_sample(problem, "distance", reaches / units[:, None]) | {"distance": core_distances}
    used = {"min_samples": count, "radius": radius}
    return Fit(labels, fixed_weights(problem), rule=rule, outputs={"core_distances": table}, used=used)


def memory(shape: Shape, _: DbscanParams) -> int:
    return embedded_bytes(shape, copies=4) + 12_000 * shape.n


METHOD = Method(
    id="mv-dbscan",
    family="density",
    summary="DBSCAN on the union or intersection of the views' neighbourhoods. It finds its own number of clusters "
    "and labels noise -1. Unlike the paper, radii follow each view's own scale, and a border sample joins its "
    "nearest core sample, so order does not matter.",
    reference="Kailing, Kriegel, Pryakhin and Schubert, Clustering multi-represented objects with noise, PAKDD 2004",
    params=DbscanParams,
    capabilities=Capabilities(kinds=("features", "graph"), n_clusters="finds", max_samples=30_000),
    recipe="embedded",
    fit=fit,
    memory=memory,
)
