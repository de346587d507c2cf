"""Fuse the views, learn a metric, take the consensus of four partitions, and refine it."""

from dataclasses import replace

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import (
    Capabilities,
    CurveKind,
    Fit,
    Method,
    Params,
    Problem,
    Shape,
    Table,
    Weights,
)
from viewfuse_engine.placement.discriminant_vote import DiscriminantVote, by_best_score
from viewfuse_engine.placement.neighbour_vote import NeighbourVote
from viewfuse_engine.placement.rule import place_in_chunks
from viewfuse_engine.prepare.recipes import prepare, reduced

# The clusters are found on a core of this many samples, or of CORE_PER_CLUSTER for each, up to MAX_CORE.
CORE, CORE_PER_CLUSTER, MAX_CORE = 5_000, 50, 20_000
# Neighbours of a sample in the near and in the wide graph.
NEAR, WIDE = 10, 40
# While k is unknown, views are embedded and neighbours counted as for this many clusters.
FIRST_K = 6
# Placing costs samples x voters, so the voters are thinned to keep that product, down to LEAST_VOTERS.
VOTE_BUDGET, LEAST_VOTERS = 2e8, 1_000
# Beyond the core, votes are dropped if the discriminant alone gives this share of it the same labels.
LINEAR_ENOUGH = 0.98

NO_CLUSTERS = (
    "The data shows little or no cluster structure: it divides no better than a single cloud of the same shape. "
    "The labels may be an arbitrary division of it."
)


def fit(problem: Problem, _: Params) -> Fit:
    first_k = _first_k(problem.k_range)
    embedded = [view is prepare(view.view, "embedded", first_k) for view in problem.views]

    def embedded_for(k: int) -> Problem:
        """A view that the user had prepared some other way is only reduced."""
        pairs = zip(problem.views, embedded, strict=True)
        return replace(
            problem, views=[prepare(v.view, "embedded", k) if e else reduced(v, k) for v, e in pairs]
        )

    k, outputs = first_k, {}
    if len(problem.k_range) > 1:
        k, outputs["k_scores"] = _choose_k(embedded_for(first_k), first_k)
        # Few clusters are clearest in few dimensions, but many need more to show them all.
        if k > 1.5 * first_k:
            k, outputs["k_scores"] = _choose_k(embedded_for(min(problem.k, k + k // 4)), first_k)
    chosen = replace(embedded_for(k), k_range=range(k, k + 1))
    return replace(_cluster(chosen), outputs=outputs, views=chosen.views)


def _first_k(k_range: range) -> int:
    return int(np.clip(FIRST_K, k_range[0], k_range[-1]))


def _choose_k(problem: Problem, likely: int) -> tuple[int, Table]:
    core, monitor = _core(problem), problem.monitor
    near = _neighbour_count(len(core), likely, NEAR)
    fused = solvers.fusing.fuse(problem.views, problem.n, core, likely, near, problem.view_weights, monitor)
    table = solvers.cluster_count.scores(
        fused.coordinates, fused.view_graph, problem.k_range, problem.seed, monitor
    )
    return int(table["k"][table["score"].argmax()]), table


def _cluster(problem: Problem) -> Fit:
    k, monitor, core = problem.k, problem.monitor, _core(problem)
    near, wide = (_neighbour_count(len(core), k, most) for most in (NEAR, WIDE))
    fused = solvers.fusing.fuse(problem.views, problem.n, core, k, near, problem.view_weights, monitor)
    if all(view.kind == "graph" for view in problem.views):
        links = [
            solvers.graphs.on_all_samples(view.view.data, view.rows, problem.n) for view in problem.views
        ]
        on_graphs.warn_of_components(problem, links)

    monitor.tick("clustering")
    found = solvers.neighbours.among(fused.coordinates, wide, monitor)
    graph, wide_graph = solvers.graphs.knn(found.first(near)), solvers.graphs.knn(found)
    labels = solvers.consensus.partition(fused.coordinates, graph, wide_graph, k, problem.seed, monitor)

    monitor.tick("refining")
    twins = solvers.graphs.components(
        [solvers.graphs.from_lists(found.indices, 1.0 * (found.squared < 1e-10))]
    )
    refined = solvers.discriminant.refine(fused.rows, graph, labels, twins, monitor)
    placed = by_best_score(refined.scores)
    if not solvers.agreement.has_clusters(fused.rows, placed.labels, graph, fused.views_agree):
        monitor.warn(NO_CLUSTERS)
    voters = _voters(fused.coordinates, placed.labels, near)
    rule = DiscriminantVote(fused.fusion, refined.slopes, refined.offsets, fused.metric, voters)
    if len(core) * problem.n > VOTE_BUDGET and len(core) < problem.n:
        rule = _lightened(rule, fused.rows, placed.labels, near, problem.n)
    if len(core) < problem.n:
        placed = place_in_chunks(rule, problem.views, problem.n, monitor)

    embedding = fused.coordinates if len(core) == problem.n else None
    used = {"core_samples": len(core), "n_neighbours": near}
    weights = _weights(problem, fused.weights)
    return Fit(placed.labels, weights, monitor.curve, rule, placed.confidence, embedding, used=used)


def _weights(problem: Problem, learned: Floats) -> Weights:
    if problem.view_weights is not None:
        return Weights("fixed", problem.view_weights, "Each view's share of the fused variance, as given.")
    meaning = (
        "Each view's share of the fused variance. Views that agree with another beyond chance share it equally, "
        "and the rest get none. If no two agree, it follows each view's own cluster structure."
    )
    return Weights("learned", learned, meaning)


def _core(problem: Problem) -> Ints:
    size = int(np.clip(CORE_PER_CLUSTER * problem.k, CORE, MAX_CORE))
    if problem.n <= size:
        return np.arange(problem.n)
    return np.sort(np.random.default_rng(problem.seed).choice(problem.n, size, replace=False))


def _neighbour_count(n: int, k: int, most: int) -> int:
    """Half an average cluster, so that neighbourhoods need not reach across clusters."""
    return max(1, min(most, max(4, n // (2 * k)), n // k - 1))


def _voters(coordinates: Floats, labels: Ints, near: int) -> NeighbourVote:
    return NeighbourVote([coordinates], [labels], np.ones(1), twins=None, neighbours=near)


def _lightened(rule: DiscriminantVote, rows: Floats, labels: Ints, near: int, n: int) -> DiscriminantVote:
    """The rule with no more voters than n samples can afford to ask."""
    sizes = np.bincount(labels)
    # Without votes, nothing else would tell a large cluster from a small one.
    offsets = rule.offsets + solvers.discriminant.TRUST * np.log(sizes, dtype=np.float32)
    if np.mean((rows @ rule.slopes + offsets).argmax(axis=1) == labels) >= LINEAR_ENOUGH:
        return replace(rule, offsets=offsets, voters=None)
    quota = max(near, int(max(LEAST_VOTERS, VOTE_BUDGET / n)) // len(sizes))
    shuffled = np.random.default_rng(0).permutation(len(labels))
    kept = np.concatenate([shuffled[labels[shuffled] == cluster][:quota] for cluster in range(len(sizes))])
    return replace(rule, voters=_voters(rows[kept] @ rule.metric, labels[kept], near))


def _memory(shape: Shape, _: Params) -> int:
    """Features are read a piece at a time. A graph is copied and has blocks of eigenvectors, or of features."""
    graphs = [view for view in shape.views if view.kind == "graph"]
    for_graphs = sum(24 * view.n_values + 40 * view.n_present * (min(shape.k, 300) + 12) for view in graphs)
    smoothed = 16 * 50 * shape.n * (len(shape.views) - len(graphs)) if graphs else 0
    core = min(shape.n, MAX_CORE) * (32 * shape.k + 2_000 * len(shape.views))
    return shape.data_bytes + 48 * shape.n + for_graphs + smoothed + core


METHOD = Method(
    id="auto",
    family="auto",
    summary="The default, for any data and no tuning. It embeds each view by its type, leaves out views that "
    "agree with no other, learns a metric from neighbours, and refines the consensus of four partitions.",
    reference="Viewfuse's own method.",
    params=Params,
    capabilities=Capabilities(
        kinds=("features", "graph"),
        missing_views=True,
        n_clusters="chooses",
        view_weights=True,
        confidence=True,
        embedding=True,
        curve=CurveKind(name="label uncertainty", direction="decreasing", monotone=False),
    ),
    recipe="embedded",
    fit=fit,
    prepare_for=_first_k,
    memory=_memory,
)
