"""Weakly supervised deep matrix factorization: a layered linear map of the features that predicts the tags."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_devices, on_embeddings, on_networks
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Shape, Table, Weights
from viewfuse_engine.methods.on_centres import feature_weights_table
from viewfuse_engine.methods.on_networks import (
    VARIANCE,
    Dimensions,
    Smoothness,
    Steps,
    Training,
    TrainingParams,
)
from viewfuse_engine.placement.embedded_centre import Linear

if TYPE_CHECKING:
    from torch import Tensor

# The tags' share in the embedding. It tells only for a sample that has nothing but tags.
TRACE = 1e-4
# The graph of the samples is built on this many principal components of their features.
GRAPH_COMPONENTS = 50
MEANING = "How much each view's features move the codes. The tags are what is predicted, and have no share."


class Params(TrainingParams):
    steps: Steps = 300
    tags: str | None = Field(
        None, description="The view of noisy tags; by default the one with most columns."
    )
    dimensions: Dimensions = None
    smoothness: Smoothness = 10.0
    tag_smoothness: float = Field(
        0.1, ge=0, le=1000, description="The weight of the differences between the codes of like tags."
    )
    sparsity: float = Field(
        0.001, ge=0, le=1000, description="The weight of the penalty that drops whole features."
    )


def fit(problem: Problem, params: Params) -> Fit:
    names = [view.name for view in problem.views]
    widest = max(problem.views, key=lambda view: view.view.data.shape[1]).name
    t = on_devices.position_of(params.tags or widest, names, "params.tags")
    training, rank = Training.of(problem, params), params.dimensions or problem.k
    trainer, others = training.trainer, [v for v in range(len(names)) if v != t]
    widths = [len(inlet.origin) for inlet in training.intake.inlets]
    features = trainer.x.transpose(0, 1).flatten(1)[
        :, trainer.put(np.concatenate([v * trainer.width + np.arange(widths[v]) for v in others]))
    ]
    tags = trainer.x[t, :, : widths[t]]
    reduced = solvers.whitening.principal(solvers.devices.fetch(features), GRAPH_COMPONENTS).scores
    neighbours = trainer.put(training.neighbours(reduced).indices)
    like_tags = solvers.rows.unit_rows(solvers.devices.fetch(tags).T)
    tag_graph = trainer.put(solvers.graphs.normalised(np.maximum(like_tags @ like_tags.T, 0)))
    maps = [
        trainer.weights(features.shape[1], 4 * rank, spread=0.1 * features.shape[1] ** -0.5),
        trainer.weights(4 * rank, rank, spread=(4 * rank) ** -0.5),
    ]
    tag_codes = trainer.weights(widths[t], rank, spread=widths[t] ** -0.5)

    def loss(rows: "Tensor") -> dict[str, "Tensor"]:
        # Orthonormal tag codes, or every penalty on the samples' codes would be escaped by shrinking them.
        basis, whole = solvers.correlation.orthonormal(tag_codes, 1e-4), maps[0] @ maps[1]
        codes = features[rows] @ whole
        near = neighbours[rows, int(trainer.rng.integers(neighbours.shape[1]))]
        gaps = codes - features[near] @ whole
        return {
            "tags": (codes @ basis.T - tags[rows]).square().sum(1).mean() / VARIANCE,
            "smoothness": params.smoothness * gaps.square().sum(1).mean() / (2 * VARIANCE),
            "tag smoothness": params.tag_smoothness * (basis * (basis - tag_graph @ basis)).sum() / rank,
            "sparsity": params.sparsity
            * ((maps[0].square().sum(1) + 1e-8).sqrt().sum() + maps[1].square().sum()),
        }

    trainer.train("training", [maps, tag_codes], loss, params.steps)
    whole = on_devices.finite(solvers.devices.fetch(maps[0] @ maps[1]))
    parts = np.split(whole, np.cumsum([widths[v] for v in others])[:-1])
    basis = solvers.devices.fetch(solvers.correlation.orthonormal(tag_codes, 1e-4))
    parts.insert(t, TRACE * basis)
    linear = [
        Linear(inlet.followed_by(part)) for inlet, part in zip(training.intake.inlets, parts, strict=True)
    ]
    found = on_embeddings.labelled(problem, params, linear, {"tags": names[t], "dimensions": rank})
    moves = np.array(
        [np.linalg.norm(own.apply(v.data).std(axis=0)) for own, v in zip(linear, training.views, strict=True)]
    )
    moves += 1e-12
    moves[t] = 0
    outputs = found.outputs | {"feature_weights": _feature_weights(problem, linear, others)}
    return replace(found, weights=Weights("derived", moves, MEANING), outputs=outputs)


def _feature_weights(problem: Problem, maps: list[Linear], others: list[int]) -> Table:
    features = replace(problem, views=[problem.views[v] for v in others])
    return feature_weights_table(features, [np.linalg.norm(maps[v].axes, axis=1) for v in others])


def check(shape: Shape, params: Params) -> None:
    if params.tags is not None:
        on_devices.position_of(params.tags, [view.name for view in shape.views], "params.tags")


METHOD = Method(
    id="wdmf",
    family="deep",
    summary="One view is read as noisy tags. A two-layer linear map of the others predicts them, smoothly over like "
    "samples and like tags, and k-means runs on its codes; new samples need no tags. It follows the paper's "
    "description, which refines tags and does not cluster, but the exact terms are Viewfuse's.",
    reference="After Li and Tang, Weakly supervised deep matrix factorization for social image understanding, IEEE "
    "TIP 2017",
    params=Params,
    capabilities=on_networks.capabilities(min_views=2),
    recipe="unit-variance",
    fit=fit,
    memory=on_networks.memory_unreduced,
    check=check,
)
