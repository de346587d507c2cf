"""Bayesian multi-view tensor factorization: components that each view may have or lack, by Gibbs sampling."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import on_devices, on_embeddings
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem, Shape, Table
from viewfuse_engine.methods.on_devices import MAX_COLUMNS, SampleParams
from viewfuse_engine.placement.embedded_centre import Linear
from viewfuse_engine.placement.forward_pass import Inlet
from viewfuse_engine.prepare.prepared import Prepared

if TYPE_CHECKING:
    from torch import Tensor

SPARE_COMPONENTS = 5
# Sweeps between two points of the curve.
ROUND = 10


class Params(SampleParams):
    tensors: list[list[str]] = Field(
        [],
        description="Groups of views with the same columns, each the slices of a tensor along one third mode that "
        "they all share, such as time. Other views are matrices. With any group, views are only standardised.",
    )
    rank: int | None = Field(None, ge=1, le=2000, description="The most components; k + 5 by default.")
    burn_in: int = Field(
        200,
        ge=0,
        le=10**6,
        description="Sweeps that are discarded. In the first half no component switches off.",
    )
    draws: int = Field(50, ge=1, le=10**6, description="Sweeps that are averaged.")


def fit(problem: Problem, params: Params) -> Fit:
    names = [view.name for view in problem.views]
    tensors = [
        [on_devices.position_of(name, names, "params.tensors") for name in group] for group in params.tensors
    ]
    matrices = [v for v in range(len(names)) if not any(v in group for group in tensors)]
    groups = [[v] for v in matrices] + tensors
    views, n = on_devices.sample(problem, params)
    inlets = {
        v: inlet for group in groups for v, inlet in zip(group, _inlets(views, group, problem), strict=True)
    }
    order = matrices + [v for layer in zip(*tensors, strict=True) for v in layer]
    x = np.hstack([inlets[v].apply(views[v].data) for v in order])
    start = solvers.whitening.whiten(x, params.rank or problem.k + SPARE_COMPONENTS).scores
    widths = [len(inlets[group[0]].origin) for group in groups]
    chain = solvers.group_factors.Chain(
        x,
        widths[: len(matrices)],
        widths[len(matrices) :],
        len(tensors[0]) if tensors else 0,
        start,
        problem.seed,
        problem.device,
    )
    projection, squares, on, noise = _posterior_means(chain, params, problem, x.size)
    # A component counts by how much of the data it explains.
    bounds = np.cumsum([len(inlets[v].origin) for v in order])[:-1]
    axes, by_view = np.split(projection * np.sqrt(squares.mean(axis=0)), bounds), np.split(squares, bounds)
    maps = [Linear(inlets[v].followed_by(axes[order.index(v)])) for v in range(len(names))]
    found = on_embeddings.labelled(problem, params, maps, {"rank": start.shape[1], "sample_size": n})
    group_of = [next(g for g, group in enumerate(groups) if v in group) for v in range(len(names))]
    outputs: dict[str, Table] = {
        "components": {
            "component": np.repeat(np.arange(on.shape[1]), len(names)),
            "view": names * on.shape[1],
            "active": on[group_of].T.ravel(),
            "share": np.array([by_view[order.index(v)].mean(axis=0) for v in range(len(names))]).T.ravel(),
        },
        "noise": {"view": names, "share": noise[group_of]},
    }
    return replace(found, outputs=found.outputs | outputs)


def _inlets(views: Sequence[Prepared], group: list[int], problem: Problem) -> list[Inlet]:
    """One factor for the whole group, which brings its columns to a mean variance of 1."""
    first = views[group[0]]
    for view in (views[v] for v in group[1:]):
        if view.transform.feature_names(view.view) != first.transform.feature_names(first.view):
            raise _refusal(
                f"'{view.name}' has other columns than '{first.name}', or has them in another order"
            )
    inlets = [on_devices.centred(views[v], problem.monitor, 1.0) for v in group]
    variance = np.mean([inlet.factor**-2 for inlet in inlets])
    return [replace(inlet, factor=float((len(inlet.origin) / variance) ** 0.5)) for inlet in inlets]


def _posterior_means(
    chain: "solvers.group_factors.Chain", params: Params, problem: Problem, cells: int
) -> list[Floats]:
    """Of the projection, the squared loadings, the switches, and the noise variances."""
    sums: list[Tensor] = []
    for span in solvers.threads.slices(params.burn_in + params.draws, ROUND):
        likelihoods = []
        for sweep in range(span.start, span.stop):
            problem.monitor.tick("sampling", sweep / (params.burn_in + params.draws))
            likelihoods.append(chain.sweep(switching=sweep >= params.burn_in // 2))
            if sweep >= params.burn_in:
                draw = [chain.projection, chain.loadings.square(), chain.on.clone(), 1 / chain.tau]
                sums = [a + b for a, b in zip(sums, draw, strict=True)] if sums else draw
        problem.monitor.step(float(sum(likelihoods)) / len(likelihoods) / cells)
    return [total / params.draws for total in solvers.devices.fetch(sums)]


def _refusal(reason: str) -> InputError:
    return InputError("invalid_parameter", f"params.tensors: {reason}.", parameter="params.tensors")


def check(shape: Shape, params: Params) -> None:
    names, listed = [view.name for view in shape.views], [name for group in params.tensors for name in group]
    if len(set(listed)) < len(listed):
        raise _refusal("a view may be listed only once")
    for group in params.tensors:
        views = [shape.views[on_devices.position_of(name, names, "params.tensors")] for name in group]
        if len(group) < 2 or len(group) != len(params.tensors[0]):
            raise _refusal("every group needs the same number of views, at least 2")
        for view in views:
            if view.kind == "graph" or not view.n_features == views[0].n_features <= MAX_COLUMNS:
                raise _refusal(
                    f"'{view.name}' must have the columns of '{group[0]}', and at most {MAX_COLUMNS:,}"
                )


def memory(shape: Shape, params: Params) -> int:
    return on_devices.sample_bytes(shape, params, not params.tensors) + on_embeddings.memory(shape, params)


METHOD = Method(
    id="bayesian-mtf",
    family="tensor",
    summary="Samples components that each view may have or lack; the output `components` shows which are shared. "
    "Unless `tensors` groups views, it is group factor analysis. k-means on the mean factors is added here.",
    reference="Khan and Kaski, Bayesian multi-view tensor factorization, ECML 2014",
    params=Params,
    capabilities=on_embeddings.capabilities(
        curve=CurveKind(name="log-likelihood of a cell", direction="increasing", monotone=False),
        devices=on_devices.DEVICES,
    ),
    recipe=lambda params: "none" if params.tensors else "embedded",
    fit=fit,
    memory=memory,
    check=check,
)
