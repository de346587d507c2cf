"""Runs a plan: prepare the views, fit the method, check and number what it found."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from viewfuse_engine.arrays import Ints
from viewfuse_engine.datasets.relations import NO_RELATIONS, Relations
from viewfuse_engine.datasets.view import View
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import catalogue, constant_views
from viewfuse_engine.methods.declaration import Fit, Problem
from viewfuse_engine.model import Model, renumber, samples_with_a_view
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.prepare.recipes import prepare_all
from viewfuse_engine.solvers.threads import one_blas_thread
from viewfuse_engine.spec import Plan


@dataclass(frozen=True, eq=False)
class Result:
    """`fit` covers `samples`, those with a fitted view, and has its clusters numbered by falling size."""

    fit: Fit
    samples: Ints
    n: int
    model: Model
    warnings: list[str]
    seconds: dict[str, float]

    @property
    def labels(self) -> Ints:
        """For every sample: -1 where it is noise or has none of the fitted views."""
        labels = np.full(self.n, -1, np.int32)
        labels[self.samples] = self.fit.labels
        return labels


# A fit is made of small products, and shares out its larger pieces itself.
@one_blas_thread()
def run(
    plan: Plan,
    views: Sequence[View],
    n: int,
    monitor: Monitor,
    device: str = "cpu",
    relations: Relations = NO_RELATIONS,
) -> Result:
    """It takes views and not the dataset, so that reference labels cannot reach a fit."""
    started = time.perf_counter()
    views = [view for view in views if view.name in plan.views]
    samples = samples_with_a_view(views, n)
    if len(samples) < n:
        monitor.warn(f"{n - len(samples)} samples have none of the views used, and are labelled -1.")
        views, relations = [view.take(samples) for view in views], relations.take(samples)
    for unused in sorted(relations.given - set(plan.method.capabilities.relations)):
        monitor.warn(f"{plan.method.id} makes no use of the dataset's `{unused}`.")
    if len(samples) < plan.k_range[0]:
        message = (
            f"{plan.k_range[0]} clusters cannot be made from the {len(samples)} samples with these views."
        )
        raise InputError("invalid_n_clusters", message, parameter="n_clusters")
    k_range = range(plan.k_range[0], min(plan.k_range[-1], len(samples)) + 1)

    def problem_for(plan: Plan, monitor: Monitor) -> Problem:
        return _problem(plan, views, len(samples), k_range, monitor, device)

    choice = None
    if len(k_range) > 1 and plan.method.capabilities.n_clusters == "needs":
        monitor.tick("choosing the number of clusters")
        auto = catalogue.find("auto")
        chooser = replace(
            plan, method=auto, params=auto.params(), spec=plan.spec.model_copy(update={"prepare": {}})
        )
        choice = auto.fit(problem_for(chooser, monitor.nested()), chooser.params)
        k = max(k_range[0], len(np.unique(choice.labels)))
        k_range = range(k, k + 1)

    problem = replace(problem_for(plan, monitor), relations=relations)
    prepared = time.perf_counter()
    monitor.tick("fitting")
    fit = constant_views.fit_without(plan.method, problem, plan.params)
    _require_finite(fit, plan.method.id)
    if choice is not None:
        fit = replace(fit, outputs=fit.outputs | {"k_scores": choice.outputs["k_scores"]})
    numbering = by_falling_size(fit.labels)
    if (found := numbering.max() + 1) < k_range[0] and plan.method.capabilities.n_clusters != "finds":
        monitor.warn(f"Only {found} of the {k_range[0]} clusters asked for have members.")
    numbering = _with_clusters_of_views(numbering, fit)
    model = Model({view.name: view.transform for view in fit.views or problem.views}, fit.rule, numbering)
    seconds = {"prepare": prepared - started, "fit": time.perf_counter() - prepared}
    return Result(renumbered(fit, numbering), samples, n, model, monitor.warnings, seconds)


def _problem(
    plan: Plan, views: Sequence[View], n: int, k_range: range, monitor: Monitor, device: str
) -> Problem:
    recipe = plan.method.recipe(plan.params) if callable(plan.method.recipe) else plan.method.recipe
    recipes = [plan.spec.prepare.get(view.name, recipe) for view in views]
    prepared = prepare_all(views, recipes, plan.method.prepare_for(k_range), monitor)
    for warning in (warning for view in prepared for warning in view.transform.warnings):
        monitor.warn(warning)
    shares = None
    if plan.spec.view_weights is not None:
        shares = np.array([plan.spec.view_weights[view.name] for view in views], float)
        shares /= shares.sum()
    return Problem(prepared, n, k_range, plan.spec.seed, monitor, shares, device)


def _require_finite(fit: Fit, method_id: str) -> None:
    parts = [fit.weights.values, fit.confidence, fit.embedding, fit.curve.values if fit.curve else None]
    if not all(np.isfinite(part).all() for part in parts if part is not None):
        message = f"{method_id} broke down numerically on this data. Try other parameters, or another method."
        raise InputError("numerical_failure", message)


def by_falling_size(labels: Ints) -> Ints:
    """The new number of each label, or -1 if unused. Of equal clusters, the one met first comes first."""
    sizes = np.bincount(labels[labels >= 0], minlength=1)
    first = np.full(len(sizes) + 1, len(labels))
    first[labels[::-1]] = np.arange(len(labels))[::-1]
    numbering = np.argsort(np.lexsort((first[:-1], -sizes))).astype(np.int32)
    return np.where(sizes > 0, numbering, -1)


def _with_clusters_of_views(numbering: Ints, fit: Fit) -> Ints:
    """Clusters that are only in the labels of some views get the next numbers."""
    numbering = np.pad(numbering, (0, max(fit.n_numbers - len(numbering), 0)), constant_values=-1)
    for labels in fit.view_labels.values():
        new = np.unique(labels[(labels >= 0) & (numbering[labels] < 0)])
        numbering[new] = numbering.max() + 1 + np.arange(len(new))
    return numbering


def renumbered(fit: Fit, numbering: Ints) -> Fit:
    outputs = {
        name: table | {"cluster": renumber(np.asarray(table["cluster"]), numbering)}
        if "cluster" in table
        else table
        for name, table in fit.outputs.items()
    }
    view_labels = {name: renumber(labels, numbering) for name, labels in fit.view_labels.items()}
    return replace(fit, labels=renumber(fit.labels, numbering), outputs=outputs, view_labels=view_labels)
