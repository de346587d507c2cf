"""CP: the views' slices as weighted sums of the same few rank-one components."""

from viewfuse_engine.methods import on_slices
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_slices import Model, SliceParams


def fit(problem: Problem, params: SliceParams) -> Fit:
    model = Model.of(problem, params, normalised=True)
    model.solve()
    return model.labelled()


METHOD = Method(
    id="cp",
    family="tensor",
    summary="Stacks the views' graphs, or views with the same columns, and fits rank-one components to the tensor. "
    "k-means runs on the samples' factor, and the output `loadings` shows which views have each component.",
    reference="Carroll and Chang, Psychometrika 1970; Harshman, UCLA Working Papers in Phonetics 1970",
    params=SliceParams,
    capabilities=on_slices.capabilities("explained share"),
    recipe=on_slices.recipe,
    fit=fit,
    memory=on_slices.memory,
    check=on_slices.check,
)
