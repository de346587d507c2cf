"""Keeps views that are the same for every sample out of a fit. Having no error, they would take all the weight."""

from dataclasses import replace
from typing import Any

import numpy as np

from viewfuse_engine.datasets.view import View
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods.declaration import Fit, Method, Params, Problem
from viewfuse_engine.model import samples_with_a_view


def fit_without(method: Method[Any], problem: Problem, params: Params) -> Fit:
    """Such a view gets a weight of 0. It stays in if some samples have no other."""
    varies = np.array([_varies(view.view) for view in problem.views])
    kept = [view for view, used in zip(problem.views, varies, strict=True) if used]
    if varies.all() or 0 < len(samples_with_a_view([view.view for view in kept], problem.n)) < problem.n:
        return method.fit(problem, params)
    constant = [view.name for view, used in zip(problem.views, varies, strict=True) if not used]
    names = ", ".join(f"'{name}'" for name in constant)
    if varies.sum() < method.capabilities.min_views:
        remedy = (
            "Use a method that takes one view, such as auto." if varies.any() else "Add a view that varies."
        )
        message = f"All samples are alike in {names}, which leaves {method.id} too few views. {remedy}"
        raise InputError("constant_view", message, view=constant[0])
    problem.monitor.warn(f"Left out, as all samples are alike there: {names}.")
    shares = (
        None
        if problem.view_weights is None
        else problem.view_weights[varies] / (problem.view_weights @ varies)
    )
    fit = method.fit(replace(problem, views=kept, view_weights=shares), params)
    values = np.zeros(len(varies))
    values[varies] = fit.weights.values
    return replace(fit, weights=replace(fit.weights, values=values), views=fit.views or kept)


def _varies(view: View) -> bool:
    if view.kind == "graph":
        return view.data.size > 0
    # Nearly always the first few rows settle it.
    return any(_columns_vary(rows) for rows in (view.data[:8], view.data))


def _columns_vary(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return bool((np.fmin.reduce(data) < np.fmax.reduce(data)).any())
    return (data[1:] != data[:-1]).nnz > 0
