"""Clustering a network of networks: group the views by a main graph, then find each group's own partition.

It minimises sum_i |A_i - F_i F_i'|^2 + coupling sum_ij B_ij |F_i F_i' - Z_j Z_j'|^2 on the nodes that view i and
group j share, where B holds the views' shares in the groups.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import on_factors, on_links
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Shape, Table
from viewfuse_engine.methods.on_links import NetworkParams
from viewfuse_engine.methods.parts import fixed_weights


class Params(NetworkParams):
    n_groups: int | None = Field(
        None,
        ge=1,
        le=100,
        description="Groups of views, each with a partition of its own: by default 2 with a main graph, else 1. "
        "Without a main graph, views are grouped by the edges that they share.",
    )
    main_view: str | None = Field(
        None,
        description="The job's labels are the partition of this view's group; by default, of the largest.",
    )
    coupling: float = Field(
        1.0, ge=1e-3, le=1e4, description="The pull of a view towards its group's partition."
    )


def fit(problem: Problem, params: Params) -> Fit:
    graphs, counts, used = on_links.networks(problem, params)
    graphs = [_unit(graph) for graph in graphs]
    shares = _grouped(problem, params, graphs)
    groups, points = shares.argmax(axis=1), on_factors.embedded(problem)
    nodes, firsts = [], []
    for group in range(shares.shape[1]):
        members = [view for view, own in zip(problem.views, groups, strict=True) if own == group]
        nodes.append(np.unique(np.concatenate([view.rows for view in members])))
        x = on_factors.coordinates(replace(problem, views=members))[nodes[-1]]
        firsts.append(on_factors.first_coefficients(problem, params, x, min(problem.k, len(x))))
    places = [np.searchsorted(nodes[own], view.rows) for own, view in zip(groups, problem.views, strict=True)]
    networks = []
    for v, (graph, count) in enumerate(zip(graphs, counts, strict=True)):
        f = firsts[groups[v]].take(places[v], axis=1)
        f = f if count == len(f) else on_factors.first_coefficients(problem, params, points[v].data, count)
        networks.append(solvers.symmetric_nmf.Network(graph, f))
    hidden = [
        solvers.symmetric_nmf.Network(
            None, z * max(n.f.max() for n, own in zip(networks, groups, strict=True) if own == j)
        )
        for j, z in enumerate(firsts)
    ]
    ties = [
        _tie(networks[v], problem.views[v].rows, hidden[j], nodes[j], params.coupling * shares[v, j])
        for v, j in np.argwhere(shares > 1e-4)
    ]
    on_links.settle(problem, params, [*hidden, *networks], ties)
    fit = _labelled(problem, params, shares, [n.f for n in networks], [z.f for z in hidden], nodes)
    return on_factors.extended(fit, n_groups=len(nodes), **used)


def _unit(graph: Matrix) -> Matrix:
    return graph * np.float32(max(solvers.rows.squared_norms(graph).sum(dtype=np.float64), 1e-30) ** -0.5)


def _grouped(problem: Problem, params: Params, graphs: Sequence[Matrix]) -> Floats:
    """Views x groups, each row summing to 1: the symmetric NMF of the main graph. No group is empty."""
    given, names = problem.relations, [view.name for view in problem.views]
    count = min(params.n_groups or (1 if given.main_graph is None else 2), len(names))
    if count == 1:
        return np.ones((len(names), 1))
    if given.main_graph is None:
        main = _likeness(problem, graphs)
    else:
        places = np.array(
            [given.main_nodes.index(name) if name in given.main_nodes else -1 for name in names]
        )
        main = np.pad(given.main_graph, (0, 1))[np.ix_(places, places)]
    # A view is at least as like itself as it is like any other; so one with no edge can be a group of its own.
    main = _unit(
        (main + np.diag(np.where(main.any(axis=1), main.max(axis=1), main.max() or 1))).astype(np.float32)
    )
    vectors = solvers.rows.unit_rows(solvers.eigen.top(solvers.graphs.normalised(main), count).vectors)
    network = solvers.symmetric_nmf.Network(
        main, on_factors.first_coefficients(problem, params, vectors, count)
    )
    on_links.settle(replace(problem, monitor=problem.monitor.nested()), params, [network], [])
    shares = network.f[np.unique(network.f.argmax(axis=0))].T
    if shares.shape[1] < count:
        problem.monitor.warn(f"The views fall into only {shares.shape[1]} of the {count} groups asked for.")
    return shares / shares.sum(axis=1, keepdims=True)


def _likeness(problem: Problem, graphs: Sequence[Matrix]) -> Floats:
    """The cosine between each pair of graphs, on the nodes that they share, above the mean of all pairs.

    Unrelated graphs also have edges in common, which would blur the groups.
    """
    likeness, rows = np.zeros((len(graphs),) * 2), [view.rows for view in problem.views]
    for p, q in combinations(range(len(graphs)), 2):
        problem.monitor.tick()
        _, here, there = np.intersect1d(rows[p], rows[q], assume_unique=True, return_indices=True)
        likeness[p, q] = likeness[q, p] = (
            _unit(graphs[p][here][:, here]) * _unit(graphs[q][there][:, there])
        ).sum()
    return np.maximum(likeness - likeness.sum() / (likeness.size - len(likeness)), 0)


def _tie(
    view: "solvers.symmetric_nmf.Network",
    rows: Ints,
    group: "solvers.symmetric_nmf.Network",
    nodes: Ints,
    weight: float,
) -> "solvers.symmetric_nmf.Tie":
    _, here, there = np.intersect1d(rows, nodes, assume_unique=True, return_indices=True)
    return solvers.symmetric_nmf.Tie(
        solvers.symmetric_nmf.End(view, on_links.selection(here, len(rows))),
        solvers.symmetric_nmf.End(group, on_links.selection(there, len(nodes))),
        float(weight),
        by_pairs=True,
    )


def _labelled(
    problem: Problem,
    params: Params,
    shares: Floats,
    factors: list[Floats],
    hidden: list[Floats],
    nodes: list[Ints],
) -> Fit:
    """Each group has cluster numbers of its own, and a view's clusters take those of its group that they match."""
    groups, names = shares.argmax(axis=1), [view.name for view in problem.views]
    width = max(map(len, [*factors, *hidden]))

    def padded(f: Floats) -> Floats:
        return np.pad(f, ((0, width - len(f)), (0, 0)))

    def numbered(f: Floats, group: int) -> Ints:
        labels = on_links.strongest(problem, f)
        return np.where(labels < 0, -1, labels + group * width).astype(np.int32)

    view_labels = {}
    for view, f, group in zip(problem.views, factors, groups, strict=True):
        like = padded(hidden[group])[:, np.searchsorted(nodes[group], view.rows)]
        view_labels[view.name] = numbered(on_links.reordered(padded(f), like), group)
    partitions = [numbered(z, group) for group, z in enumerate(hidden)]
    main = (
        groups[names.index(params.main_view)] if params.main_view in names else np.bincount(groups).argmax()
    )
    labels = np.full(problem.n, -1, np.int32)
    labels[nodes[main]] = partitions[main]
    if len(hidden) > 1:
        members = ", ".join(f"'{name}'" for name, own in zip(names, groups, strict=True) if own == main)
        problem.monitor.warn(
            f"Each of the {len(hidden)} groups of views has its own partition, and the job's labels are that of "
            f"{members}. Ask for the labels of a view, or for the output group_labels."
        )
    outputs: dict[str, Table] = {
        "groups": {"view": names, "group": groups, "share": shares.max(axis=1)},
        "group_labels": {
            "sample": np.concatenate(nodes),
            "group": np.repeat(np.arange(len(nodes)), list(map(len, nodes))),
            "cluster": np.concatenate(partitions),
        },
    }
    return Fit(
        labels, fixed_weights(problem), problem.monitor.curve, outputs=outputs, view_labels=view_labels
    )


def check(shape: Shape, params: Params) -> None:
    on_links.check(shape, params)
    names = [view.name for view in shape.views]
    if params.main_view not in (None, *names):
        message = f"params.main_view: '{params.main_view}' is not among the fitted views: {', '.join(names)}."
        raise InputError("unknown_view", message, parameter="params.main_view")
    if (params.n_groups or 1) > len(names):
        message = f"{params.n_groups} groups cannot be made from {len(names)} views."
        raise InputError("invalid_parameter", message, parameter="params.n_groups")


METHOD = Method(
    id="nonclus",
    family=on_factors.FAMILY,
    summary="For graphs over overlapping nodes that hold more than one partition. A main graph over the views sorts "
    "them into groups, and each group's graphs are factorized together. Graphs are normalised by degree.",
    reference="Ni, Tong, Fan and Zhang, Flexible and robust multi-network clustering, KDD 2015",
    params=Params,
    capabilities=on_links.capabilities(min_views=2, relations=("main_graph",)),
    recipe="graph",
    fit=fit,
    memory=on_links.memory,
    check=check,
)
