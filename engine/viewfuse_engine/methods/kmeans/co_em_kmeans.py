"""Multi-view k-means by co-EM: each view takes its centres from the other views' partitions."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.methods import on_centres
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_centres import PatientParams, Run
from viewfuse_engine.methods.parts import fixed_weights
from viewfuse_engine.placement.nearest_centre import NearestCentre


class Params(PatientParams):
    spherical: bool = Field(False, description="Compare directions, as the paper does for text.")


def fit(problem: Problem, params: Params) -> Fit:
    blocks = [solvers.rows.unit_rows(view.data) if params.spherical else view.data for view in problem.views]

    def run(start: Ints) -> Run:
        state = solvers.weighted_lloyd.Clustering(blocks, start, problem.k)
        labels, least = np.tile(start, (len(blocks), 1)), np.inf
        for _ in on_centres.patient_sweeps(problem, params):
            error = sum(update_view(state, labels, v, params.spherical) for v in range(len(blocks)))
            problem.monitor.step(error, unanimous=(labels == labels[0]).all(axis=0).mean())
            if error < least:
                least, kept = error, (labels.copy(), list(state.centres))
        centres = _consensus(blocks, *kept)
        if params.spherical:
            centres = [solvers.rows.unit_rows(c) for c in centres]
        rule = NearestCentre(centres, np.ones(len(blocks)), "angle" if params.spherical else "squared")
        return Run(least, rule, fixed_weights(problem))

    return on_centres.best_run(problem, params, run, blocks)


def update_view(state: "solvers.weighted_lloyd.Clustering", labels: Ints, v: int, spherical: bool) -> float:
    """New centres for view v from the other views' labels, then its own labels. Gives its error per sample."""
    votes = solvers.weighted_lloyd.votes(np.delete(labels, v, axis=0), state.k)
    centres = solvers.centres.soft_means(state.blocks[v], votes, state.centres[v])
    state.centres[v] = solvers.rows.unit_rows(centres) if spherical else centres
    distances = state.distances(v)
    labels[v] = solvers.centres.least_and_margin(distances)[0]
    # Between rows of length 1, half the squared distance is 1 - the cosine.
    return float(distances[np.arange(len(distances)), labels[v]].mean(dtype=np.float64)) / (1 + spherical)


def _consensus(blocks: Sequence[Matrix], labels: Ints, centres: list[Floats]) -> list[Floats]:
    """The means of the samples on which all views agree; for a cluster with none, of those most views give it."""
    votes = solvers.weighted_lloyd.votes(labels, len(centres[0]))
    members = ((votes == votes.max(axis=0)) & (votes > 0)).astype(np.float32)
    return [solvers.centres.soft_means(x, members, own) for x, own in zip(blocks, centres, strict=True)]


METHOD = Method(
    id="co-em-kmeans",
    family="k-means",
    summary="Each view keeps its own partition and takes its centres from the others'; labels come from the means "
    "of the samples on which they agree. The paper has two views and is spherical. It has no joint objective.",
    reference="Bickel and Scheffer, Multi-view clustering, ICDM 2004",
    params=Params,
    capabilities=on_centres.capabilities("the views' summed error per sample", monotone=False, min_views=2),
    recipe="embedded",
    fit=fit,
    memory=on_centres.memory,
)
