"""The named ways of preparing a view."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.datasets.view import View
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.prepare.counts import fit_log_counts, fit_tf_idf
from viewfuse_engine.prepare.dependence import fit_dependence
from viewfuse_engine.prepare.numbers import Scaling
from viewfuse_engine.prepare.prepared import Prepared, RecipeName
from viewfuse_engine.prepare.steps import (
    BlankRows,
    Pipeline,
    Projection,
    Scale,
    Shift,
    SplitSigns,
    Step,
    fit_sphere,
    to_unit,
    total_variance,
)
from viewfuse_engine.prepare.table import LARGEST, Table, fit_table, fit_unscaled

# A transform is fitted on at most this many rows and about this many stored cells.
DENSE_SAMPLE_ROWS = 20_000
SPARSE_SAMPLE_ROWS = 50_000
SAMPLE_CELLS = 4_000_000
MAX_TERMS = 50_000
MAX_COMPONENTS = 300
# Fitting a recipe costs about this many multiplications a cell.
WORK_PER_CELL = 200
# With this many columns, a row of nothing but zeros stands for a sample that lacks the view.
WIDE = 30
# A view holds counts if less than this share of its cells is filled; a dense one must also be this wide.
SPARSE_FILL, DENSE_FILL, COUNTS_WIDTH = 1 / 3, 1 / 6, 100

SCALINGS = {
    "own-units": "categories as indicators, skewed amounts as logarithms, z-scores",
    "one-unit": "square roots if non-negative, columns divided by the root of their spread",
    "z-scores": "z-scores",
}
TF_IDF = "log counts, TF-IDF, unit rows"


def prepare(view: View, recipe: RecipeName, k: int) -> Prepared:
    """`k`, the most clusters wanted, sets how many dimensions a reduction keeps."""
    fit, size = _choose(view, recipe, k)
    key = (fit.__name__, size)
    if key not in view.memo:
        view.memo[key] = Prepared(view, fit(view, size))
    return view.memo[key]


def prepare_all(
    views: Sequence[View], recipes: Sequence[RecipeName], k: int, monitor: Monitor
) -> list[Prepared]:
    """Several views at a time. A graph that outweighs all the rest needs every thread for itself."""
    monitor.tick("preparing views", 0)
    sizes, done = [view.data.size for view in views], iter(np.arange(1, len(views) + 1) / len(views))
    graph_cells = max((view.data.size for view in views if view.kind == "graph"), default=0)
    work = 0 if 2 * graph_cells > sum(sizes) else WORK_PER_CELL * sum(sizes)
    return solvers.threads.each(
        lambda v: prepare(views[v], recipes[v], k),
        range(len(views)),
        work,
        lambda: monitor.tick("preparing views", next(done)),
    )


def reduced(prepared: Prepared, k: int) -> Prepared:
    """A view prepared by any recipe, made as an embedded one is: dense, narrow, centred, of total variance 1."""
    assert isinstance(prepared.transform, Pipeline)
    found = solvers.whitening.principal(prepared.transform.apply(_sample(prepared.view)), _dense_rank(k))
    variance = total_variance(found.scores)
    steps: list[Step] = [
        Projection(found.axes),
        Shift(found.offset),
        Scale(variance**-0.5 if variance else 1.0),
    ]
    description = f"{found.axes.shape[1]} principal components; total variance 1"
    return Prepared(prepared.view, _then(prepared.transform, description, *steps))


def _dense_rank(k: int) -> int:
    return min(max(50, 3 * k), MAX_COMPONENTS)


def _choose(view: View, recipe: RecipeName, k: int) -> tuple[Callable[[View, int], Pipeline], int]:
    if view.kind == "graph":
        if recipe in ("embedded", "unit-variance", "z-scores"):
            return _graph_coordinates, min(k + 2, MAX_COMPONENTS, view.data.shape[0])
        return _untouched, 0
    if recipe in ("embedded", "graph"):
        if _holds_counts(view):
            return _count_coordinates, min(max(20, 3 * k), MAX_COMPONENTS)
        return _dense_coordinates, _dense_rank(k)
    recipes = {
        "unit-variance": _unit_variance,
        "z-scores": _z_scores,
        "non-negative": _non_negative,
        "counts": _counts,
        "none": _unscaled,
    }
    return recipes[recipe], 0


def _holds_counts(view: View) -> bool:
    """Judged by the values, so that it does not matter whether a file stored its zeros."""
    if "holds counts" not in view.memo:
        sample = _sample(view)
        filled = np.count_nonzero(_cells(sample)) / np.prod(sample.shape)
        if view.sparse:
            view.memo["holds counts"] = filled < SPARSE_FILL
        else:
            plain = not (view.columns and (view.columns.categories or view.columns.dates))
            view.memo["holds counts"] = plain and filled < DENSE_FILL and sample.shape[1] >= COUNTS_WIDTH
    return view.memo["holds counts"]


def _sample(view: View) -> Matrix:
    """Rows of the view, the same for every job."""
    n = view.data.shape[0]
    fitting_cells = max(2_000, SAMPLE_CELLS * n // max(view.data.size, 1))
    size = min(fitting_cells, SPARSE_SAMPLE_ROWS if view.sparse else DENSE_SAMPLE_ROWS)
    return view.data if n <= size else view.data[np.sort(np.random.default_rng(0).choice(n, size, False))]


def _cells(data: Matrix) -> Floats:
    return data if isinstance(data, np.ndarray) else data.data


def _untouched(view: View, _: int) -> Pipeline:
    return Pipeline([], "used as given", [])


def _unscaled(view: View, _: int) -> Pipeline:
    values = _cells(view.data)
    if max(np.fmax.reduce(values, None, initial=0), -np.fmin.reduce(values, None, initial=0)) > LARGEST:
        message = f"View '{view.name}' has values beyond {LARGEST:g}, too large to use unscaled. Rescale it."
        raise InputError("values_too_large", message, view=view.name)
    if view.sparse:
        return _untouched(view, 0)
    table, warnings = fit_unscaled(view, _sample(view))
    return Pipeline([table], "used as given, with categories as indicators", warnings)


def _counts(view: View, _: int) -> Pipeline:
    if np.fmin.reduce(_cells(view.data), None, initial=0) < 0:
        message = f"View '{view.name}' has negative values, so it cannot be read as counts."
        raise InputError("negative_counts", message, view=view.name)
    return _unscaled(view, 0)


def _scaled(
    view: View, scaling: Scaling | None = None, non_negative: bool = False
) -> tuple[Pipeline, Matrix]:
    """The view's columns made comparable, and a sample of the outcome."""
    sample = _sample(view)
    if view.sparse:
        return _weighted_counts(sample)
    return _scaled_table(view, sample, scaling, non_negative)


def _scaled_table(
    view: View, sample: Floats, scaling: Scaling | None = None, non_negative: bool = False
) -> tuple[Pipeline, Floats]:
    scaling = scaling or ("own-units" if view.columns else "one-unit")
    table, warnings = fit_table(view, sample, scaling, non_negative)
    pipeline = Pipeline([table], SCALINGS[scaling], warnings)
    return pipeline, pipeline.apply(sample)


def _weighted_counts(sample: Matrix, max_terms: int | None = None) -> tuple[Pipeline, Matrix]:
    log = fit_log_counts(sample)
    logs = log.apply(sample)
    tf_idf = fit_tf_idf(logs, max_terms)
    return Pipeline([log, tf_idf], TF_IDF, []), tf_idf.apply(logs)


def _then(pipeline: Pipeline, description: str, *steps: Step) -> Pipeline:
    return replace(
        pipeline, steps=[*pipeline.steps, *steps], description=f"{pipeline.description}; {description}"
    )


def _unit_variance(view: View, _: int) -> Pipeline:
    pipeline, sample = _scaled(view)
    return _then(pipeline, "total variance 1", Scale(to_unit(total_variance(sample))))


def _z_scores(view: View, _: int) -> Pipeline:
    pipeline, sample = _scaled(view, "z-scores")
    if not view.sparse:
        return pipeline
    factor = to_unit(total_variance(sample)) * sample.shape[1] ** 0.5
    return _then(pipeline, "mean column variance 1", Scale(factor))


def _non_negative(view: View, _: int) -> Pipeline:
    pipeline, sample = _scaled(view, non_negative=True)
    if not view.sparse:
        pipeline = _then(pipeline, "shifted to be non-negative")
    elif _cells(view.data).min(initial=0) < 0:
        pipeline = _then(pipeline, "negative values in columns of their own", SplitSigns())
    squares = np.square(_cells(sample)).sum(dtype=np.float64)
    return _then(pipeline, "mean squared row length 1", Scale(to_unit(squares / sample.shape[0])))


def _dense_coordinates(view: View, rank: int) -> Pipeline:
    sample = solvers.rows.dense(_sample(view))
    filled = sample.any(axis=1)
    if sample.shape[1] < WIDE or filled.all() or filled.sum() < 2:
        pipeline, sample = _scaled_table(view, sample)
    else:
        pipeline, sample = _scaled_table(view, sample[filled])
        description = f"rows of zeros count as absent; {pipeline.description}"
        pipeline = Pipeline([BlankRows(), *pipeline.steps], description, pipeline.warnings)
    table = next(step for step in pipeline.steps if isinstance(step, Table))
    if weights := fit_dependence(table, sample):
        pipeline = _then(pipeline, "discrete columns weighed by their ties to the others", weights)
        sample = weights.apply(sample)
    if sample.shape[1] <= rank:
        return _then(pipeline, "total variance 1", Scale(to_unit(total_variance(sample))))
    axes = solvers.reduction.principal_axes(sample, rank)
    axes *= to_unit(total_variance(sample @ axes))
    return _then(pipeline, f"{axes.shape[1]} principal components; total variance 1", Projection(axes))


def _count_coordinates(view: View, rank: int) -> Pipeline:
    pipeline, sample = _weighted_counts(_sample(view), MAX_TERMS)
    axes = solvers.reduction.principal_axes(sample, rank)
    return _on_sphere(pipeline, sample, axes, "singular vectors")


def _graph_coordinates(view: View, rank: int) -> Pipeline:
    log = fit_log_counts(view.data)
    axes = solvers.reduction.graph_axes(log.apply(view.data), rank)
    pipeline = Pipeline([log], "log weights", [])
    return _on_sphere(pipeline, log.apply(_sample(view)), axes, "regularised eigenvectors")


def _on_sphere(pipeline: Pipeline, sample: Matrix, axes: Floats, what: str) -> Pipeline:
    sphere = fit_sphere(sample @ axes)
    return _then(pipeline, f"{axes.shape[1]} {what}; unit rows; total variance 1", Projection(axes), sphere)
