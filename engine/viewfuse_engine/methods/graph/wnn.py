"""Weighted nearest neighbours: each sample weighs the views by how well their neighbours predict it."""

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import Capabilities, Fit, Method, Params, Problem, Shape, Weights
from viewfuse_engine.methods.parts import by_sample, embedded_bytes

MEANING = (
    "The mean of each view's weight over the samples. The output `sample_weights` has each sample's own."
)
# Narrower views lose too much if only their directions are kept.
LEAST_WIDTH_FOR_UNIT_ROWS = 10


class WnnParams(Params):
    n_neighbours: int = Field(20, ge=2, le=200, description=on_graphs.NEIGHBOURS)
    n_candidates: int = Field(
        100,
        ge=2,
        le=1000,
        description="Neighbours from each view, among which the joint neighbours are chosen.",
    )
    floor: float = Field(
        0.75,
        ge=0,
        le=100,
        description="The least kernel width, as a share of the view's spread, so that a narrow view cannot take over "
        "just by having close neighbours. 0 is the paper's method.",
    )
    resolution: float = Field(
        0.8,
        ge=1e-3,
        le=1000,
        description="Of the modularity. It is changed if it gives a number of clusters not allowed.",
    )
    n_init: int = Field(
        10, ge=1, le=1000, description="Runs of Louvain's method. The highest modularity is kept."
    )


def fit(problem: Problem, params: WnnParams) -> Fit:
    count, monitor, shared = (
        on_graphs.neighbour_count(problem, params.n_neighbours),
        problem.monitor,
        solvers.shared_neighbours,
    )
    blocks, lists = [], []
    for view in problem.views:
        x = (
            view.data
            if isinstance(view.data, np.ndarray)
            else solvers.whitening.principal(view.data, 50).scores
        )
        blocks.append(solvers.rows.unit_rows(x) if x.shape[1] >= LEAST_WIDTH_FOR_UNIT_ROWS else x)
        lists.append(solvers.neighbours.among(blocks[-1], max(count, params.n_candidates), monitor))
    modalities = [
        shared.modality(x, found, count, params.floor, monitor)
        for x, found in zip(blocks, lists, strict=True)
    ]
    weights = shared.sample_weights(modalities)
    graph = shared.jaccard_graph(shared.joint_neighbours(modalities, weights, count, monitor))
    if len(problem.k_range) == 1:
        on_graphs.warn_of_components(problem, [graph])
    labels, resolution = solvers.communities.find(
        graph, problem.k_range, params.resolution, params.n_init, problem.seed, monitor
    )
    used = {"n_neighbours": count, "resolution": resolution, "n_init": params.n_init}
    outputs = {"sample_weights": by_sample(problem, "weight", weights)}
    return on_graphs.voted(
        problem, labels, Weights("learned", weights.mean(axis=1), MEANING), None, used, outputs
    )


def memory(shape: Shape, params: WnnParams) -> int:
    return embedded_bytes(shape, copies=3) + shape.n * (
        12 * len(shape.views) * params.n_candidates + 400 * params.n_neighbours
    )


METHOD = Method(
    id="wnn",
    family="graph",
    summary="Learns view weights for each sample, joins the views' neighbours by them, and finds communities in the "
    "shared-neighbour graph by Louvain's method, as Seurat does. To reach a given number of clusters it changes "
    "the resolution and merges. Only views of 10 or more columns get unit rows.",
    reference="Hao et al., Integrated analysis of multimodal single-cell data, Cell 2021",
    params=WnnParams,
    capabilities=Capabilities(kinds=("features", "graph"), min_views=2, n_clusters="chooses"),
    recipe="embedded",
    fit=fit,
    memory=memory,
)
