"""Co-regularised graph clustering: sum_p |A_p - F_p F_p'|^2, plus each node's gap from what its links say of it."""

from typing import Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Sparse
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import on_factors, on_links
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Shape, Table
from viewfuse_engine.methods.on_links import NetworkParams, Ties
from viewfuse_engine.methods.parts import fixed_weights

# At this weight the two regularisers pull about equally hard, on planted graphs.
PAIR_WEIGHT = 3


class Params(NetworkParams):
    regulariser: Literal["rss", "cd"] = Field(
        "rss",
        description="Linked nodes should be in the same cluster (`rss`), or pairs of them should be together or apart "
        "alike (`cd`, clustering disagreement), which lets views differ in their number of clusters.",
    )
    coupling: float = Field(
        3.0, ge=0, le=1e4, description="What the links to all other graphs count, beside a graph's own edges."
    )


def fit(problem: Problem, params: Params) -> Fit:
    ties = on_links.ties_of(problem)
    if any(links.min() < 0 for links in ties.values()):
        message = "cgc takes no cannot-links, which have negative weights. Leave them out, or use cmvnmf."
        raise InputError("method_unsuitable", message, parameter="method")
    graphs, counts, used = on_links.networks(problem, params)
    # At this scale the best factor of a clean graph is 0 or 1, whatever the graph's size.
    graphs = [
        solvers.graphs.unit_degree(g) * np.float32(g.shape[0] / k)
        for g, k in zip(graphs, counts, strict=True)
    ]

    # However many views a view is tied to, together they count `coupling`.
    coupling = params.coupling / max(1, len(ties) / len(graphs))
    pairs, sharing = ties, None
    if params.regulariser == "rss":
        sizes = np.sqrt([coupling * len(view.rows) / counts[0] for view in problem.views])
        pairs = on_links.given_ties(problem)
        sharing = solvers.sharing.Sharing([view.rows for view in problem.views], problem.n, sizes)

    def run(first: list[Floats]) -> list[Floats]:
        networks = [solvers.symmetric_nmf.Network(graph, f) for graph, f in zip(graphs, first, strict=True)]
        tied = [_tie(networks[p], networks[q], links, coupling, params) for (p, q), links in pairs.items()]
        on_links.settle(problem, params, networks, tied, sharing)
        return [network.f for network in networks]

    factors = on_links.best_run(problem, run, on_links.starts(problem, params, ties, counts))
    factors = on_links.matched(factors, ties) if params.regulariser == "cd" else factors
    return Fit(
        on_links.strongest(problem, on_links.averaged(problem, factors)),
        fixed_weights(problem),
        problem.monitor.curve,
        outputs={"doubts": _doubts(problem, factors, ties)} if ties else {},
        used=used,
        view_labels={
            v.name: on_links.strongest(problem, f) for v, f in zip(problem.views, factors, strict=True)
        },
    )


def _tie(
    own: "solvers.symmetric_nmf.Network",
    other: "solvers.symmetric_nmf.Network",
    links: Sparse,
    coupling: float,
    params: Params,
) -> "solvers.symmetric_nmf.Tie":
    """The linked nodes of one graph against the means of their partners. Each direction has half the weight."""
    linked = np.flatnonzero(np.diff(links.indptr))
    by_pairs = params.regulariser == "cd"
    weight = (
        coupling
        / 2
        * (PAIR_WEIGHT if by_pairs else float(np.prod(links.shape, dtype=float)) ** 0.5 / len(own.f))
    )
    return solvers.symmetric_nmf.Tie(
        solvers.symmetric_nmf.End(own, on_links.selection(linked, links.shape[0])),
        solvers.symmetric_nmf.End(other, solvers.operands.Data(on_links.row_means(links[linked]))),
        weight,
        by_pairs,
    )


def _doubts(problem: Problem, factors: list[Floats], ties: Ties) -> Table:
    """For each linked sample, the greatest distance between its memberships and the mean of its partners'."""
    doubts = np.full(problem.n, -1, np.float32)
    for (p, q), links in ties.items():
        linked = np.flatnonzero(np.diff(links.indptr))
        gaps = np.linalg.norm(on_links.row_means(links[linked]) @ factors[q].T - factors[p].T[linked], axis=1)
        np.maximum.at(doubts, problem.views[p].rows[linked], gaps)
    return {"sample": np.flatnonzero(doubts >= 0), "doubt": doubts[doubts >= 0]}


def check(shape: Shape, params: Params) -> None:
    on_links.check(shape, params)
    if params.regulariser == "rss" and params.clusters:
        message = "The rss regulariser needs the same clusters in every view. Set params.regulariser to cd."
        raise InputError("invalid_parameter", message, parameter="params.clusters")


METHOD = Method(
    id="cgc",
    family=on_factors.FAMILY,
    summary="Symmetric NMF of graphs of any sizes, tied by weighted many-to-many links or shared ids; on one graph, "
    "plain symmetric NMF. Graphs are normalised by degree, and a node with no link is left to its own graph.",
    reference="Cheng, Zhang, Guo, Wu, Sullivan and Wang, Flexible and robust co-regularized multi-domain graph "
    "clustering, KDD 2013",
    params=Params,
    capabilities=on_links.capabilities(relations=("links",)),
    recipe="graph",
    fit=fit,
    memory=on_links.memory,
    check=check,
)
