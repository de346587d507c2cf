"""Fuse the views, learn a metric, take the consensus of four partitions, and refine it."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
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
from viewfuse_engine.placement.discriminant_vote import DiscriminantVote, Voters, by_best_score
from viewfuse_engine.placement.rule import Placement, place_in_chunks
from viewfuse_engine.prepare.recipes import prepare

# The clusters are found on a core of this many samples, or of CORE_PER_CLUSTER for each, up to MAX_CORE.
CORE, CORE_PER_CLUSTER, MAX_CORE = 5_000, 50, 20_000
NEAR, WIDE = 10, 40
# Placing costs samples x voters, so the voters are thinned to keep that product, down to LEAST_VOTERS.
VOTE_BUDGET, LEAST_VOTERS = 2e8, 1_000
# Beyond the core, votes are dropped if the discriminant alone gives this share of it the same labels.
LINEAR_ENOUGH = 0.98


def fit(problem: Problem, _: Params) -> Fit:
    if len(problem.k_range) == 1:
        return _cluster(problem)
    scores = _k_scores(problem)
    k = int(scores["k"][scores["score"].argmax()])
    # Views were embedded with room for the most clusters allowed. Fewer are clearer in fewer dimensions.
    views = [
        prepare(view.view, "embedded", k) if view is prepare(view.view, "embedded", problem.k) else view
        for view in problem.views
    ]
    found = _cluster(replace(problem, views=views, k_range=range(k, k + 1)))
    return replace(found, outputs={"k_scores": scores}, views=views)


def _k_scores(problem: Problem) -> Table:
    core = _core(problem)
    near = _neighbour_count(len(core), 4, NEAR)
    fused = _fuse(problem, core, min(problem.k, max(problem.k_range[0], 8)), near)
    return solvers.cluster_count.scores(
        fused.coordinates, fused.view_graph, problem.k_range, problem.seed, problem.monitor
    )


def _cluster(problem: Problem) -> Fit:
    k, monitor, core = problem.k, problem.monitor, _core(problem)
    near, wide = (_neighbour_count(len(core), k, most) for most in (NEAR, WIDE))
    fused = _fuse(problem, core, k, near)

    monitor.tick("clustering")
    found = solvers.neighbours.among(fused.coordinates, wide, monitor)
    graph = solvers.graphs.knn(found.first(near))
    labels = solvers.consensus.partition(
        fused.coordinates, graph, solvers.graphs.knn(found), k, problem.seed, monitor
    )
    monitor.tick("refining")
    refined = solvers.discriminant.refine(fused.rows, graph, labels, monitor)
    placed = by_best_score(refined.scores)
    voters = Voters(fused.coordinates, placed.labels, near)
    rule = DiscriminantVote(fused.fusion, refined.slopes, refined.offsets, fused.metric, voters)
    if len(core) < problem.n:
        rule = _lightened(rule, voters, fused.rows, problem.n)
        placed = place_in_chunks(rule, problem.views, problem.n, monitor)

    weights = Weights("learned", fused.weights, "Each view's share of the variance of the fused data.")
    return Fit(
        placed.labels,
        weights
        if problem.view_weights is None
        else replace(weights, kind="fixed", values=problem.view_weights),
        monitor.curve,
        rule,
        placed.confidence,
        fused.coordinates if len(core) == problem.n else None,
        used={"core_samples": len(core), "neighbours": [near, wide]},
    )


def _core(problem: Problem) -> Ints:
    size = int(np.clip(CORE_PER_CLUSTER * problem.k, CORE, MAX_CORE))
    if problem.n <= size:
        return np.arange(problem.n)
    return np.sort(np.random.default_rng(problem.seed).choice(problem.n, size, replace=False))


def _neighbour_count(n: int, k: int, most: int) -> int:
    """Half an average cluster, so that neighbourhoods need not reach across clusters."""
    return max(1, min(most, max(4, n // (2 * k)), n // k - 1))


def _fuse(problem, core, k, near):
    return solvers.fusing.fuse(problem.views, problem.n, core, k, near, problem.view_weights, problem.monitor)


def _lightened(rule: DiscriminantVote, voters: Voters, rows: Floats, n: int) -> DiscriminantVote:
    """The rule with no more voters than n samples can afford to ask."""
    sizes = np.bincount(voters.labels)
    linear = replace(rule, offsets=rule.offsets + 0.5 * np.log(sizes, dtype=np.float32), voters=None)
    if np.mean((rows @ linear.slopes + linear.offsets).argmax(axis=1) == voters.labels) >= LINEAR_ENOUGH:
        return linear
    quota = max(voters.neighbours, int(max(LEAST_VOTERS, VOTE_BUDGET / n)) // len(sizes))
    kept = np.concatenate([np.flatnonzero(voters.labels == c)[:quota] for c in range(len(sizes))])
    return replace(rule, voters=Voters(voters.coordinates[kept], voters.labels[kept], voters.neighbours))


def _memory(shape: Shape, _: Params) -> int:
    return 2 * shape.data_bytes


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
    memory=_memory,
)
