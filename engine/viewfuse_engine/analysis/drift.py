"""Warns when new samples differ from those that a model was fitted on.

Everything is compared as a share of rows: below each decile of a number, in each common level of a category,
missing a cell, and in each cluster.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from viewfuse_engine.analysis.reports import as_date
from viewfuse_engine.analysis.sampling import commonest, draw
from viewfuse_engine.arrays import Bools, Floats, Ints, Matrix, Sparse
from viewfuse_engine.datasets.view import View
from viewfuse_engine.stored import storable

MARKS = 9
# A baseline is taken at every fit, so it reads few cells.
MAX_ROWS, MIN_ROWS, MAX_CELLS = 5_000, 300, 100_000
MAX_COLUMNS, MAX_TERMS = 1_000, 50
# A warning needs this many new rows, a share that changed by this much, and more than chance gives.
LEAST_ROWS = 20
COLUMN_CHANGE, CLUSTER_CHANGE = 0.15, 0.05
FALSE_ALARMS = 0.001
SHOWN = 5


@storable("drift-view")
@dataclass(frozen=True, eq=False)
class ViewBaseline:
    columns: Ints
    names: list[str]
    # By name: the levels of the columns that are categories; and the columns that are dates.
    levels: dict[str, list[str]]
    dates: list[str]
    # MARKS x columns: the deciles of a number, or the commonest levels of a category.
    marks: Floats
    # What `_count` found at the fit.
    hits: Ints
    rows: Ints


@storable("drift-baseline")
@dataclass(frozen=True, eq=False)
class Baseline:
    views: dict[str, ViewBaseline]
    # Noise first, then each cluster.
    sizes: Ints


def baseline(views: Sequence[View], labels: Ints) -> Baseline:
    watched = [view for view in views if view.kind == "features"]
    for view in watched:
        if "drift baseline" not in view.memo:
            view.memo["drift baseline"] = _view_baseline(view)
    return Baseline({view.name: view.memo["drift baseline"] for view in watched}, np.bincount(labels + 1))


def warnings(then: Baseline, views: Sequence[View], labels: Ints) -> list[str]:
    """`views` have the columns of the fit, and `labels` are their predicted labels."""
    watched = [view for view in views if view.name in then.views and len(view.rows) >= LEAST_ROWS]
    shifts = [_shifted(then.views[view.name], view, FALSE_ALARMS / len(watched)) for view in watched]
    return [warning for warning in (*shifts, _resized(then.sizes, labels)) if warning]


def _view_baseline(view: View) -> ViewBaseline:
    columns = _common_terms(view.data) if view.sparse else draw(np.arange(view.data.shape[1]), MAX_COLUMNS)
    names = [view.columns.names[j] if view.columns else str(j) for j in columns]
    categories, dates = (view.columns.categories, view.columns.dates) if view.columns else ({}, [])
    levels = {name: categories[name] for name in names if name in categories}
    cells = _cells(view.data, columns)
    ordered, present = np.sort(cells, axis=0), np.count_nonzero(~np.isnan(cells), axis=0)
    marks = np.take_along_axis(ordered, np.outer(np.arange(1, MARKS + 1), present) // (MARKS + 1), axis=0)
    is_category = np.array([name in levels for name in names], bool)
    for j in np.flatnonzero(is_category & (present > 0)):
        marks[:, j] = np.resize(commonest(ordered[: present[j], j], MARKS), MARKS)
    return ViewBaseline(columns, names, levels, dates, marks, *_count(cells, marks, is_category))


def _common_terms(data: Sparse) -> Ints:
    return np.sort(commonest(data.indices[:: data.nnz // MAX_CELLS + 1], MAX_TERMS))


def _cells(data: Matrix, columns: Ints) -> Floats:
    """A small dense block, however large or sparse the view. It lies by column, as that is how it is read."""
    rows = draw(np.arange(data.shape[0]), int(np.clip(MAX_CELLS // max(len(columns), 1), MIN_ROWS, MAX_ROWS)))
    block = data[np.ix_(rows, columns)] if isinstance(data, np.ndarray) else data[rows][:, columns].toarray()
    return np.asfortranarray(block)


def _count(cells: Floats, marks: Floats, is_category: Bools) -> tuple[Ints, Ints]:
    """Tests x columns: how many cells pass, and of how many.

    The tests are: below each mark, at most each mark (for a category, both mean equal to it), and missing.
    """
    below, at_most = (
        np.array([test(cells, mark).sum(axis=0, dtype=np.int16) for mark in marks])
        for test in (np.less, np.less_equal)
    )
    missing, equal = np.isnan(cells).sum(axis=0), at_most - below
    hits = np.vstack([np.where(is_category, equal, below), np.where(is_category, equal, at_most), missing])
    return hits, np.vstack([*[len(cells) - missing] * (2 * MARKS), np.full_like(missing, len(cells))])


def _shifted(then: ViewBaseline, view: View, false_alarms: float) -> str | None:
    is_category = np.array([name in then.levels for name in then.names], bool)
    hits, rows = _count(_cells(view.data, then.columns), then.marks, is_category)
    before, after, change = _changes(then.hits, then.rows, hits, rows, COLUMN_CHANGE, false_alarms)
    if not len(shifted := np.flatnonzero(change.any(axis=0))):
        return None
    facts = []
    for j in shifted[np.argsort(-change.max(axis=0)[shifted], kind="stable")][:SHOWN]:
        test = int(change[:, j].argmax())
        shares = f"{before[test, j]:.0%} of rows at the fit and {after[test, j]:.0%} now"
        facts.append(f"'{then.names[j]}' is {_test_in_words(then, test, j)} in {shares}")
    return f"Drift in view '{view.name}': {_listed(facts, len(shifted), 'columns')}."


def _test_in_words(then: ViewBaseline, test: int, j: int) -> str:
    if test == 2 * MARKS:
        return "missing"
    name, mark = then.names[j], float(then.marks[test % MARKS, j])
    if name in then.levels:
        return f"'{then.levels[name][int(mark)]}'"
    if name in then.dates:
        return f"{'before' if test < MARKS else 'no later than'} {as_date(mark)}"
    return f"{'below' if test < MARKS else 'at most'} {mark:.6g}"


def _resized(sizes: Ints, labels: Ints) -> str | None:
    if len(labels) < LEAST_ROWS:
        return None
    now = np.bincount(labels + 1, minlength=len(sizes))
    before, after, change = _changes(sizes, sizes.sum(), now, now.sum(), CLUSTER_CHANGE, FALSE_ALARMS)
    facts = [
        f"{f'cluster {c - 1}' if c else 'no cluster'} had {before[c]:.0%} of samples and has {after[c]:.0%}"
        for c in np.argsort(-change, kind="stable")[: min(SHOWN, np.count_nonzero(change))]
    ]
    return (
        f"Drift in cluster shares: {_listed(facts, int(np.count_nonzero(change)), 'clusters')}."
        if facts
        else None
    )


def _changes(
    hits: Ints, rows: Ints, new_hits: Ints, new_rows: Ints, least: float, false_alarms: float
) -> tuple[Floats, Floats, Floats]:
    """The shares before and after, and their difference where it is large and beyond chance, else 0."""
    before, after = hits / np.maximum(rows, 1), new_hits / np.maximum(new_rows, 1)
    # The arcsine makes the variance of a share 1 / rows, whether it is rare or common.
    distance = 2 * np.abs(np.arcsin(np.sqrt(after)) - np.arcsin(np.sqrt(before)))
    chance = -ndtri(false_alarms / 2 / max(hits.size, 1)) * np.sqrt(1 / (rows + 1e-9) + 1 / (new_rows + 1e-9))
    change = np.abs(after - before)
    return before, after, np.where((change >= least) & (distance > chance), change, 0)


def _listed(facts: list[str], total: int, what: str) -> str:
    return "; ".join(facts) + (f"; and {total - len(facts)} more {what}" if total > len(facts) else "")
