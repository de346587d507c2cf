"""Weighted MultiNMF: rare tags, and the samples that carry them, count for more."""

import numpy as np
from pydantic import Field

from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import on_consensus, on_factors
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Shape, Table
from viewfuse_engine.methods.on_consensus import ConsensusParams, Loss
from viewfuse_engine.placement.fold_in import ViewLoss


class Params(ConsensusParams):
    loss: Loss = "frobenius"
    tag_view: str | None = Field(
        None, description="The view whose columns are tags, present where positive. By default, the last."
    )
    max_weight: float = Field(
        2.0, ge=1, le=1000, description="No weight is more than this many times above or below the mean."
    )


def fit(problem: Problem, params: Params) -> Fit:
    problem = on_factors.non_negative(problem, params)
    names = [view.name for view in problem.views]
    if (name := params.tag_view or names[-1]) not in names:
        message = f"All samples are alike in '{name}', so it has no tags to weigh by. Name another tag_view."
        raise InputError("constant_view", message, view=name)
    tags = problem.views[names.index(name)]
    of_tags, of_samples = rarities(tags.data, params.max_weight)
    losses = [ViewLoss(params.loss, np.sqrt(of_tags) if view is tags else None) for view in problem.views]
    model = on_consensus.tied(problem, params, losses, importance=of_samples)
    on_factors.descend(problem, params, model.state, model.sweep)
    outputs: dict[str, Table] = {
        "tag_weights": {"feature": tags.transform.feature_names(tags.view), "weight": of_tags},
        "sample_weights": {"sample": np.arange(problem.n), "weight": of_samples},
    }
    return on_factors.extended(on_consensus.folded_in(problem, params, model, losses), outputs, tag_view=name)


def rarities(tags: Matrix, limit: float) -> tuple[Floats, Floats]:
    """The weight of a tag, 1 / its frequency, and of a sample, the sum over its tags. Both enter squared."""

    def bounded(values: Floats) -> Floats:
        squares = np.square(values)
        return np.clip(squares / max(squares.mean(), 1e-300), 1 / limit, limit).astype(np.float32)

    present = (tags > 0).astype(np.float32)
    frequencies = present.sum(axis=0, dtype=np.float64)
    inverse = np.divide(1, frequencies, out=np.zeros_like(frequencies), where=frequencies > 0)
    return bounded(inverse), bounded(present @ inverse)


def check(shape: Shape, params: Params) -> None:
    on_consensus.check(shape, params)
    names = [view.name for view in shape.views]
    if params.tag_view not in (None, *names):
        message = f"params.tag_view: '{params.tag_view}' is not among the fitted views: {', '.join(names)}."
        raise InputError("unknown_view", message, parameter="params.tag_view")


METHOD = Method(
    id="weighted-nmf",
    family=on_factors.FAMILY,
    summary="MultiNMF in which the rare tags of one view, and the samples that carry them, count for more. The paper "
    "fits a query's neighbours to predict its tags; this fits all samples once. A view without zeros has no rare "
    "tags, and then it is multinmf.",
    reference="After Kalayeh, Idrees and Shah, NMF-KNN: image annotation using weighted multi-view non-negative "
    "matrix factorization, CVPR 2014",
    params=Params,
    capabilities=on_factors.capabilities(view_weights=True),
    recipe=on_factors.recipe,
    fit=fit,
    memory=on_consensus.memory,
    check=check,
)
