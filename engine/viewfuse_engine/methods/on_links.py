"""What the methods share that label each view's samples separately, and tie views by links or shared ids."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Annotated, Any, TypeVar

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix, Sparse
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import on_factors, on_graphs
from viewfuse_engine.methods.declaration import Capabilities, Problem, Shape
from viewfuse_engine.methods.on_consensus import Neighbours
from viewfuse_engine.methods.on_factors import DescentParams
from viewfuse_engine.methods.parts import SweepLimit, embedded_bytes

# By a pair of views, either way round: the links from the first one's rows to the second one's.
Ties = dict[tuple[int, int], Sparse]
T = TypeVar("T")


class NetworkParams(DescentParams):
    max_iter: SweepLimit = 500
    clusters: dict[str, Annotated[int, Field(ge=2, le=2000)]] = Field(
        {}, description="By view, a number of clusters other than n_clusters."
    )
    n_neighbours: Neighbours = 15


def given_ties(problem: Problem) -> Ties:
    """Those of the user's link tables."""
    return _by_pair(problem, _links(problem))


def ties_of(problem: Problem) -> Ties:
    """The given ones, and a link from each sample to itself in its other views."""
    views, ties = problem.views, _by_pair(problem, _links(problem, to_self=True))
    tied = np.zeros((len(views),) * 2)
    for pair, block in ties.items():
        tied[pair] = block.max() > 0
    if (pieces := solvers.graphs.components([tied])).any():
        apart = views[int(np.flatnonzero(pieces != pieces[0])[0])].name
        problem.monitor.warn(
            f"No link or shared sample ties view '{apart}' to view '{views[0].name}', so clusters with the same "
            "number in the two have nothing to do with each other."
        )
    return ties


def _links(problem: Problem, to_self: bool = False) -> Sparse:
    """Between samples. The given ones have a mean size of 1."""
    links, given = sp.csr_array((problem.n,) * 2, dtype=np.float32), problem.relations.links
    if given is not None and given.nnz:
        links = given * np.float32(1 / max(np.abs(given.data).mean(), 1e-30))
    return links + sp.eye_array(problem.n, dtype=np.float32, format="csr") if to_self else links


def _by_pair(problem: Problem, links: Sparse) -> Ties:
    """Pairs with no link are left out."""
    views, ties = problem.views, {}
    for p, q in permutations(range(len(views)), 2) if links.nnz else ():
        if (block := links[views[p].rows][:, views[q].rows]).nnz:
            ties[p, q] = block
    return ties


def row_means(links: Sparse) -> Sparse:
    """The positive links, with each row that has any scaled to sum 1."""
    positive = links.maximum(0)
    return sp.csr_array(positive.multiply(1 / np.maximum(positive.sum(axis=1), np.float32(1e-30))[:, None]))


def starts(problem: Problem, params: DescentParams, ties: Ties, counts: Sequence[int]) -> list[list[Floats]]:
    """Coefficients for each view, from k-means on each view alone, and on all with what their links lead to.

    The first suits few links. The second suits views that cannot tell some clusters apart by themselves.
    """
    views = on_factors.embedded(problem)
    alone = [
        on_factors.first_coefficients(problem, params, view.data, k)
        for view, k in zip(views, counts, strict=True)
    ]
    if len(set(counts)) > 1 or not ties:
        return [alone]
    links = _links(problem, to_self=True)
    seen = np.hstack([row_means(links[:, view.rows]) @ view.data for view in views])
    w = on_factors.first_coefficients(problem, params, seen, counts[0])
    return [matched(alone, ties), [w.take(view.rows, axis=1) for view in views]]


def matched(factors: Sequence[Floats], ties: Ties) -> list[Floats]:
    """Each view's components, reordered to agree with those of the views it is linked to.

    Where a view has fewer components than another, it gets rows of zeros.
    """
    rank = max(map(len, factors))
    padded = [np.pad(f, ((0, rank - len(f)), (0, 0))) for f in factors]
    done = {int(np.argmax([len(f) for f in factors]))}
    while waiting := [v for v in range(len(factors)) if v not in done]:
        v = max(waiting, key=lambda v: sum(ties[v, u].nnz for u in done if (v, u) in ties))
        said = sum((ties[v, u] @ padded[u].T for u in done if (v, u) in ties), np.zeros(padded[v].T.shape))
        padded[v] = reordered(padded[v], said.T)
        done.add(v)
    return padded


def reordered(f: Floats, like: Floats) -> Floats:
    """The rows of `f` in the order that overlaps most with those of `like`, which has as many."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and the API lists the methods.

    return f[linear_sum_assignment(like @ f.T, maximize=True)[1]]


def best_run(problem: Problem, run: Callable[[list[Floats]], T], firsts: Sequence[list[Floats]]) -> T:
    """The run with the least objective, whose curve is then the monitor's."""
    runs = [(run(first), problem.monitor.curve) for first in firsts]
    best, problem.monitor.curve = min(runs, key=lambda done: done[1].values[-1])
    return best


def averaged(problem: Problem, factors: Sequence[Floats]) -> Floats:
    """For every sample, the mean of its coefficients in the views that it has."""
    total = np.zeros((len(factors[0]), problem.n), np.float32)
    for view, f in zip(problem.views, factors, strict=True):
        total[:, view.rows] += f
    total /= np.bincount(np.concatenate([view.rows for view in problem.views]))
    return total


def strongest(problem: Problem, f: Floats) -> Ints:
    """Each node's largest component; -1 for one that nothing holds."""
    held = f.max(axis=0) > 1e-6 * f.max()
    if not held.all():
        problem.monitor.warn("Some nodes have no link that any cluster explains, and are labelled -1.")
    return np.where(held, f.argmax(axis=0), -1).astype(np.int32)


def networks(problem: Problem, params: NetworkParams) -> tuple[list[Matrix], list[int], dict[str, Any]]:
    """Each view's graph over its own samples, its number of clusters, and the parameters used.

    Links are divided by the root of their ends' degrees, or hubs would take the components for themselves.
    """
    wanted, graphs, counts = on_graphs.neighbour_count(problem, params.n_neighbours), [], []
    for view in problem.views:
        counts.append(params.clusters.get(view.name, problem.k))
        if view.is_adjacency:
            graphs.append(solvers.graphs.normalised(view.data, 1.0))
        else:
            count = on_graphs.neighbour_count(replace(problem, n=len(view.rows)), wanted)
            graphs.append(
                solvers.graphs.normalised(solvers.graphs.knn(on_graphs.neighbours_of(view, count, problem)))
            )
    return graphs, counts, {"n_neighbours": wanted, "n_init": params.n_init}


def settle(
    problem: Problem,
    params: NetworkParams,
    tied: "Sequence[solvers.symmetric_nmf.Network]",
    ties: "Sequence[solvers.symmetric_nmf.Tie]",
    sharing: "solvers.sharing.Sharing | None" = None,
) -> None:
    state, least_gain = [network.f for network in tied], params.tol * sum(network.size for network in tied)
    solvers.descent.descend(
        state,
        lambda: solvers.symmetric_nmf.sweep(tied, ties, sharing),
        problem.monitor,
        params.max_iter,
        least_gain,
    )


def selection(places: Ints, n: int) -> "solvers.operands.Data":
    """The reading of a network of n nodes that picks those at `places`."""
    return solvers.operands.Data(solvers.graphs.from_lists(places[:, None], np.ones((len(places), 1)), n))


def capabilities(**others: Any) -> Capabilities:
    return on_factors.capabilities(
        **{
            "missing_views": True,
            "predict": False,
            "view_labels": True,
            "confidence": False,
            "embedding": False,
        }
        | others
    )


def check(shape: Shape, params: Any) -> None:
    clusters, sizes = getattr(params, "clusters", {}), {view.name: view.n_present for view in shape.views}
    if unknown := [name for name in clusters if name not in sizes]:
        message = f"params.clusters: '{unknown[0]}' is not among the fitted views: {', '.join(sizes)}."
        raise InputError("unknown_view", message, parameter="params.clusters", view=unknown[0])
    for name, size in sizes.items():
        if (count := clusters.get(name, shape.k)) > size:
            message = (
                f"{count} clusters cannot be made from the {size} samples of view '{name}'. Ask for fewer."
            )
            raise InputError("invalid_n_clusters", message, parameter="n_clusters", view=name)


def memory(shape: Shape, params: NetworkParams) -> int:
    """The graphs, the start's coordinates, and the factors with their slopes."""
    rank, rows = max([shape.k, *params.clusters.values()]), sum(view.n_present for view in shape.views)
    ties = 64 * rows * len(shape.views)
    return embedded_bytes(shape, 4) + rows * 48 * (params.n_neighbours + rank) + ties
