"""Runs a job's method again, on other samples or views."""

from collections.abc import Sequence
from typing import Any

from viewfuse_engine import fitting
from viewfuse_engine.arrays import Ints
from viewfuse_engine.datasets.summary import summarise
from viewfuse_engine.datasets.view import View
from viewfuse_engine.methods import catalogue
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.spec import MAX_CLUSTERS, FitSpec, plan


def refit(spec: FitSpec, k: int, views: Sequence[View], n: int, monitor: Monitor, device: str) -> Ints:
    """The labels, with `k` clusters unless the method finds its own. Views with no rows are left out."""
    views = [view for view in views if len(view.rows)]

    def for_these_views(by_view: dict[str, Any]) -> dict[str, Any]:
        return {view.name: by_view[view.name] for view in views if view.name in by_view}

    finds = catalogue.find(spec.method).capabilities.n_clusters == "finds"
    changes = {
        "n_clusters": None if finds else max(2, min(k, n, MAX_CLUSTERS)),
        "views": None,
        "view_weights": spec.view_weights and for_these_views(spec.view_weights),
        "prepare": for_these_views(spec.prepare),
    }
    summary = summarise(views, n)
    return fitting.run(
        plan(spec.model_copy(update=changes), summary), views, n, monitor.nested(), device
    ).labels


def affordable(views: Sequence[View], n: int, limit: int) -> int:
    """How many of `n` samples to refit. A graph falls apart when most nodes go, so it keeps them all."""
    return n if any(view.kind == "graph" for view in views) else min(n, limit)
