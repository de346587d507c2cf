"""Gives new samples exactly the columns and level codes of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from viewfuse_engine.arrays import Floats, Ints, Matrix, Sparse
from viewfuse_engine.datasets import storage
from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.schema import Cut, Schema, ViewSchema
from viewfuse_engine.datasets.source import listed, quoted
from viewfuse_engine.datasets.tables import numbers, spelling, text
from viewfuse_engine.datasets.view import Columns, View
from viewfuse_engine.errors import InputError

# A vocabulary is large, and looked up for every single row that is sent.
_places: WeakKeyDictionary[ViewSchema, dict[str, int]] = WeakKeyDictionary()


def conform(
    dataset: Dataset,
    schema: Schema,
    view_names: Sequence[str],
    fitted_ids_by_graph_view: Mapping[str, pa.Array],
) -> tuple[list[View], list[str]]:
    """A view for each name, with no rows where the samples lack it; and notes on what was new in them."""
    if schema.cut and not any(view.name in schema.cut.columns for view in dataset.views):
        return _cut_as_fitted(dataset, schema.cut, view_names, fitted_ids_by_graph_view)
    views, notes = [], list[str]()
    for name in view_names:
        fitted = schema.views[name]
        nodes = fitted_ids_by_graph_view[name] if fitted.kind == "graph" else None
        given = _given(dataset, schema, name)
        if given is None:
            shape = 0, fitted.width if nodes is None else len(nodes)
            empty = sp.csr_array(shape, dtype=np.float32) if fitted.sparse else np.empty(shape, np.float32)
            views.append(View(name, fitted.kind, empty, np.arange(0), fitted.columns))
            notes.append(f"The view '{name}' was not given, so the samples were placed without it.")
            continue
        if given.kind != fitted.kind:
            raise _error(
                "wrong_kind", name, f"was fitted as {fitted.kind}, not {given.kind}. Set its `kind`."
            )
        if nodes is not None:
            view = _links(
                given, dataset, pa.array(nodes, pa.string()) if isinstance(nodes, list) else nodes, notes
            )
        else:
            view = _features(replace(given, name=name), fitted, dataset.blank_columns, notes)
        views.append(replace(view, name=name, columns=fitted.columns))
    return views, notes


def _cut_as_fitted(
    dataset: Dataset, cut: Cut, view_names: Sequence[str], nodes: Mapping[str, pa.Array]
) -> tuple[list[View], list[str]]:
    """For new samples that come as the wide view from which the fitted views were constructed."""
    uncut = list(dict.fromkeys(cut.view if name in cut.columns else name for name in view_names))
    views, notes = conform(dataset, cut.schema, uncut, nodes)
    given = {view.name: view for view in views}
    return [given.get(name) or given[cut.view].cut(name, cut.columns[name]) for name in view_names], notes


def _error(code: str, view: str, words: str, **where: str) -> InputError:
    return InputError(code, f"The view '{view}' {words}", view=view, **where)


def _given(dataset: Dataset, schema: Schema, name: str) -> View | None:
    """By name. A dataset that was uploaded by itself may have other names, and may not be split."""
    fitted = schema.views[name]
    if found := next((view for view in dataset.views if view.name == name), None):
        return found
    if fitted.text_column is not None:
        return _texts(dataset, schema, fitted.text_column)
    spare = [view for view in dataset.views if view.name not in schema.views and view.kind == fitted.kind]
    if fitted.columns is not None and not fitted.open_ended:
        wanted = set(map(spelling.folded, fitted.columns.names))
        sources = [source for source, read in schema.sources.items() if name in read.views]
        tables = [view for view in dataset.views if view.columns and (view in spare or view.name in sources)]
        shares = [len(wanted & set(map(spelling.folded, view.feature_names))) for view in tables]
        if any(shares) and not (len(schema.views) > 1 and 2 * max(shares) < len(wanted)):
            return tables[int(np.argmax(shares))]
    return spare[0] if len(schema.views) == len(spare) == 1 else None


def _texts(dataset: Dataset, schema: Schema, column: str) -> View | None:
    """The counts of a text column; or the column itself, where a few texts were taken for a category."""
    for view in dataset.views:
        if view.name not in schema.views and view.name.endswith(f".{column}") and view.sparse:
            return view
    return next((view for view in dataset.views if view.columns and column in view.columns.categories), None)


def _features(given: View, fitted: ViewSchema, blank: list[str], notes: list[str]) -> View:
    own, wanted = given.columns, fitted.columns
    if fitted.text_column is not None and own is not None and fitted.text_column in own.categories:
        given = _counted(given, own, fitted.text_column)
        own = given.columns
    data = given.data
    if own is not None and wanted is not None and fitted.open_ended:
        if own.categories or own.dates:
            raise _error(
                "wrong_type", given.name, "was fitted as counts. Upload it with the options of the fit."
            )
        data = _by_term(given, own, fitted, notes)
    elif own is not None and wanted is not None:
        data = _by_name(given, own, wanted, blank, notes)
    elif data.shape[1] != fitted.width:
        raise _error(
            "wrong_width", given.name, f"has {data.shape[1]:,} columns, and the fit has {fitted.width:,}."
        )
    elif (meaning := own or wanted) is not None and meaning.categories:
        column = next(iter(meaning.categories))
        raise _error(
            "wrong_type", given.name, f"has a category, {quoted(column)}, only here or only in the fit."
        )
    if not fitted.sparse:
        data = storage.to_dense(data)
        filled = np.flatnonzero(~np.isnan(data).all(axis=1))
        return (
            replace(given, data=data)
            if len(filled) == len(data)
            else replace(given, data=data[filled], rows=given.rows[filled])
        )
    data = storage.to_sparse(data)
    if np.isnan(data.data).any():
        data = data.copy()
        data.data[np.isnan(data.data)] = 0
        notes.append(f"Empty cells in the view '{given.name}' were counted as 0.")
    return replace(given, data=data)


def _counted(given: View, own: Columns, column: str) -> View:
    codes = given.data[:, own.names.index(column)]
    filled = np.flatnonzero(~np.isnan(codes))
    counts, terms = text.count_terms(own.categories[column], text.MAX_TERMS)
    return View(given.name, "features", counts[codes[filled].astype(int)], given.rows[filled], Columns(terms))


def _by_term(given: View, own: Columns, fitted: ViewSchema, notes: list[str]) -> Sparse:
    if fitted not in _places and fitted.columns is not None:
        _places[fitted] = {name: j for j, name in enumerate(fitted.columns.names)}
    known = _places[fitted]
    places = np.array([known.get(name, -1) for name in own.names], np.int32)
    if new := [name for name in own.names if name not in known]:
        notes.append(
            f"The view '{given.name}' has {len(new):,} terms or items that the fit has not seen: {listed(new, 5)}."
        )
    return _moved(storage.to_sparse(given.data), places, fitted.width)


def _moved(data: Sparse, places: Ints, width: int) -> Sparse:
    """Each column goes to its place. One with the place -1 is dropped."""
    indices = places[data.indices]
    kept = indices >= 0
    starts = np.concatenate([[0], np.cumsum(kept)])[data.indptr]
    moved = sp.csr_array((data.data[kept], indices[kept], starts), shape=(data.shape[0], width))
    moved.sort_indices()
    return storage.compact(moved)


def _by_name(given: View, own: Columns, wanted: Columns, blank: list[str], notes: list[str]) -> Matrix:
    if own == wanted:
        return given.data
    places = {name: j for j, name in enumerate(own.names)}
    if not places.keys() >= set(wanted.names):
        loosely = {spelling.folded(name): j for name, j in places.items()}
        loosely = dict.fromkeys(map(spelling.folded, blank), -1) | loosely
        places = {
            name: j for name in wanted.names if (j := loosely.get(spelling.folded(name))) is not None
        } | places
    if missing := [name for name in wanted.names if name not in places]:
        words = f"lacks columns of the fit: {listed(missing)}. Send them, with empty cells where unknown."
        raise _error("missing_column", given.name, words, column=missing[0])
    order = np.array([places[name] for name in wanted.names])
    data = given.data[:, order]
    if given.sparse and not wanted.categories and order.min() >= 0:
        return data
    data = np.ascontiguousarray(storage.to_dense(data))
    data[:, order < 0] = np.nan
    for j, name in enumerate(wanted.names):
        if order[j] < 0:
            continue
        own_name = own.names[order[j]]
        if name in wanted.categories:
            levels = own.categories.get(own_name)
            data[:, j], new = _recoded(data[:, j], levels, wanted.categories[name])
            if new:
                notes.append(
                    f"In '{given.name}', {quoted(name)} has new values, taken as missing: {listed(new, 5)}."
                )
        elif own_name in own.categories or (own_name in own.dates) != (name in wanted.dates):
            kind = "dates" if name in wanted.dates else "numbers"
            words = f"was fitted with {kind} in {quoted(name)}. Upload the new samples with those `types`."
            raise _error("wrong_type", given.name, words, column=name)
    return data


def _recoded(cells: Floats, levels: list[str] | None, wanted: list[str]) -> tuple[Floats, list[str]]:
    """The fit's codes, and the values that it has none for. Without `levels`, the cells are numbers."""
    filled = ~np.isnan(cells)
    if levels is None:
        values, codes = np.unique(cells[filled], return_inverse=True)
        levels = [np.format_float_positional(value, trim="-") for value in values]
    else:
        codes = cells[filled].astype(np.intp)
    known: dict[object, int] = {level: code for code, level in enumerate(wanted)}
    if not known.keys() >= set(levels):
        loosely = {_loosely(level): code for code, level in enumerate(wanted)}
        known |= {
            level: loosely[_loosely(level)]
            for level in levels
            if level not in known and _loosely(level) in loosely
        }
    recoded = np.full(len(cells), np.nan)
    recoded[filled] = np.array([known.get(level, np.nan) for level in levels])[codes]
    return recoded, [level for level in levels if level not in known and not spelling.is_missing(level)]


def _loosely(level: str) -> object:
    """Equal for 7, 07 and 7.0; for Basic and basic; and for true and 1."""
    number = {"true": 1.0, "false": 0.0}.get(level.lower(), numbers.readings(level)[0])
    return level.casefold() if number is None else number


def _links(given: View, dataset: Dataset, nodes: pa.Array, notes: list[str]) -> View:
    rows, width = given.data.shape
    if given.columns is None and (dataset.positional or rows != width):
        if width != len(nodes):
            words = (
                f"has {width:,} columns and no ids. Give a column for each of the fit's {len(nodes):,} nodes"
            )
            raise _error("wrong_width", given.name, f"{words}, or an edge list.")
        return given
    own = (
        dataset.ids.take(given.rows) if given.columns is None else pa.array(given.columns.names, pa.string())
    )
    # The smaller side is hashed, so that a few new nodes do not pay for a large graph.
    found = np.asarray(pc.index_in(nodes, own.cast(nodes.type)).fill_null(-1))
    places = np.full(width, -1, np.int32)
    places[found[found >= 0]] = np.flatnonzero(found >= 0)
    links = _moved(given.data, places, len(nodes))
    if lost := given.data.size - links.size:
        notes.append(f"In '{given.name}', {lost:,} links to nodes that were not in the fit were left out.")
    return replace(given, data=links)
