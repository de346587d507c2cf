"""Constrained multi-view NMF: each view's loss + coupling (|W_p[i] - W_q[j]|^2 for each must-link between views
+ 2 W_p[i] . W_q[j] for each cannot-link)."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods import on_factors, on_links
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Shape
from viewfuse_engine.methods.on_factors import NonNegativeParams
from viewfuse_engine.methods.on_links import Ties
from viewfuse_engine.methods.parts import embedded_bytes, fixed_weights
from viewfuse_engine.methods.top_features import top_features
from viewfuse_engine.placement.fold_in import directions


class Params(NonNegativeParams):
    coupling: float = Field(
        1.0,
        ge=0,
        le=1e4,
        description="What all the links of a typical linked sample count, beside its own error.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    problem = on_factors.non_negative(problem, params)
    ties, rank = on_links.ties_of(problem), on_factors.rank_of(problem, params)
    firsts = on_links.starts(problem, params, ties, [rank] * len(problem.views))
    given = on_links.given_ties(problem)
    terms = on_links.best_run(problem, lambda first: factorized(problem, params, given, first), firsts)
    ws, bases, weights = [term.w for term in terms], [term.h for term in terms], fixed_weights(problem)
    # A component means the same in every view, so each sample has a modelled row in all of them.
    axes = on_factors.model_axes(problem, bases, weights)
    fit, centres = on_factors.clustered(problem, params, on_links.averaged(problem, ws), axes, weights)
    labels = [solvers.lloyd.assign(directions(w, axes), centres) for w in ws]
    fit = replace(fit, view_labels={view.name: own for view, own in zip(problem.views, labels, strict=True)})
    return on_factors.extended(fit, {"bases": top_features(problem.views, ws, labels, bases)})


def factorized(
    problem: Problem, params: Params, ties: Ties, first: list[Floats]
) -> "list[solvers.terms.Term]":
    terms = []
    for view, w in zip(problem.views, first, strict=True):
        basis = on_factors.first_basis(view.data, w)
        terms.append(solvers.terms.Term(solvers.operands.Data(view.data), w, basis, "h-sphere"))
        terms[-1].start()
    rows, ws = [view.rows for view in problem.views], [term.w for term in terms]
    musts = [np.zeros(len(own), np.float32) for own in rows]
    n_views = np.bincount(np.concatenate(rows))
    sizes = [n_views[own] - 1.0 for own in rows]
    for (p, _), links in ties.items():
        musts[p] += links.maximum(0).sum(axis=1)
        sizes[p] += abs(links).sum(axis=1)
    linked = np.concatenate(sizes)
    weight = np.float32(params.coupling * np.count_nonzero(linked) / max(linked.sum(), 1e-30))
    readers = {pair: solvers.operands.Data(links * weight) for pair, links in ties.items()}
    sharing = solvers.sharing.Sharing(rows, problem.n, np.full(len(rows), weight**0.5))

    def pull(v: int) -> Floats:
        parts = (links.across(terms[q].w) for (p, q), links in readers.items() if p == v)
        return sum(parts, np.zeros_like(terms[v].w))

    def sweep() -> float:
        value = 0.0
        for v, shared in enumerate(sharing.pulls(ws)):
            value += terms[v].step(weight * musts[v] + sharing.ridges[v], pull(v) + shared)
        linked = sum(solvers.operands.inner(w, weight * musts[v] * w - pull(v)) for v, w in enumerate(ws))
        return value + linked + sharing.value(ws)

    on_factors.descend(problem, params, [*ws, *(term.h for term in terms)], sweep)
    return terms


def memory(shape: Shape, params: Params) -> int:
    return on_factors.memory(shape, params) + embedded_bytes(shape, 2) + 16 * shape.n * len(shape.views) ** 2


METHOD = Method(
    id="cmvnmf",
    family=on_factors.FAMILY,
    summary="NMF of views that need share no sample, tied by must-link and cannot-link pairs, with one numbering of "
    "clusters for all. A sample in two views is must-linked to itself. Links made from known classes are supervision.",
    reference="Zhang, Zong, Liu and Yu, Constrained NMF-based multi-view clustering on unmapped data, AAAI 2015",
    params=Params,
    capabilities=on_links.capabilities(min_views=2, relations=("links",), confidence=True, embedding=True),
    recipe=on_factors.recipe,
    fit=fit,
    memory=memory,
    check=on_links.check,
)
