"""Settles whether each entry is a table, an edge list or a matrix, and which column holds its ids."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from viewfuse_engine.datasets import graphs, matrices
from viewfuse_engine.datasets.entry import Entry
from viewfuse_engine.datasets.options import DatasetOptions
from viewfuse_engine.datasets.piece import Findings
from viewfuse_engine.datasets.schema import SourceSchema
from viewfuse_engine.datasets.source import Budget, Grid, Table, fault, unique_names
from viewfuse_engine.datasets.tables import cells, edges, identity, numbers, spelling, tidy, wide
from viewfuse_engine.datasets.tables.columns import Reading
from viewfuse_engine.datasets.tables.selection import Names

_MAX_EDGE_COLUMNS = 4


def shape(entry: Entry, options: DatasetOptions, budget: Budget, findings: Findings) -> None:
    if isinstance(entry.source, Grid) and _wants_table(entry, entry.source, options):
        grid = matrices.transposed(entry.source, "as asked") if entry.shared.transpose else entry.source
        entry.shared = entry.shared.model_copy(update={"transpose": False})
        entry.source = matrices.as_table(grid, budget)
    if isinstance(table := entry.source, Table):
        table = tidy.tidied(table, findings) if table.spreadsheet else table
        if (
            entry.given_names is not None
            and not entry.shared.transpose
            and len(entry.given_names) == table.shape[1]
        ):
            names = unique_names(entry.given_names.to_pylist())
            table = replace(table, columns=dict(zip(names, table.columns.values(), strict=True)), named=True)
            entry.given_names = None
        entry.source = table if entry.fitted is None else _with_fitted_names(table, entry.fitted)
        entry.is_edge_list = _is_edge_list(entry, table)
    if 0 in entry.source.shape and entry.fitted is None:
        raise fault("empty_file", entry.source.file, "it has no rows of data.")


def _wants_table(entry: Entry, grid: Grid, options: DatasetOptions) -> bool:
    if entry.fitted is not None:
        return (
            entry.fitted.names is not None
            and not entry.fitted.transposed
            and not _fitted_as_matrix(entry.fitted)
        )
    shared, (rows, width) = entry.shared, grid.shape
    if entry.is_graph and rows != width and width <= _MAX_EDGE_COLUMNS:
        return True
    if not entry.is_graph and int in (type(options.reference_column), type(options.id_column)):
        return True
    names = Names(grid.annotations, grid.file)
    refs = [ref for ref in [shared.reference_column, *shared.describe_columns] if ref is not None]
    by_column = (shared.id_column is not None and shared.id_column is not False) or shared.missing_values
    has_own = bool(refs) and not (grid.annotations and all(names.matching(ref) for ref in refs))
    if has_own and grid.annotations:
        names.many(refs, "reference_column")
    views = entry.views.values()
    return bool(
        by_column or has_own or entry.is_long or any(v.types or v.source_column is not None for v in views)
    )


def _fitted_as_matrix(fitted: SourceSchema) -> bool:
    return not any(
        "types" in view or "pivot" in view or "source_column" in view for view in fitted.views.values()
    )


def _with_fitted_names(table: Table, fitted: SourceSchema) -> Table:
    """Names are spelt as in the fit. Unnamed columns are all those of the fit's file, or those that it used."""
    if fitted.names is None or fitted.transposed or _fitted_as_matrix(fitted) or not table.columns:
        return table
    if table.named and fitted.named:
        if table.columns.keys() >= set(fitted.used):
            return table
        known = Names(fitted.names, table.file)
        names = unique_names(known.find(name) or name for name in table.columns)
    else:
        with_id = [name for name in fitted.names if name == fitted.id_column or name in set(fitted.used)]
        layouts = [fitted.names, with_id, fitted.used]
        names = next((names for names in layouts if len(names) == table.shape[1]), [])
        if not names:
            widths = " or ".join(map(str, sorted(set(map(len, layouts)))))
            raise table.fault("wrong_width", f"it has {table.shape[1]} columns, and the fit needs {widths}.")
    return replace(table, columns=dict(zip(names, table.columns.values(), strict=True)), named=fitted.named)


def _is_edge_list(entry: Entry, table: Table) -> bool:
    asked = next(iter(entry.views.values()))
    if entry.fitted is not None and entry.is_graph and edges.named_ends(table):
        return True  # New links may come as a list although the fit's graph was a matrix.
    if entry.fitted is not None or asked.source_column is not None:
        return asked.source_column is not None
    return edges.is_edge_list(table, asked) and not is_square(table)


def is_square(table: Table) -> bool:
    """Whether it has a column for each row, perhaps after a column of ids."""
    rows, width = table.shape
    if width not in (rows, rows + 1) or edges.named_ends(table):
        return False
    if rows > _MAX_EDGE_COLUMNS:
        return True
    if width == rows and all(map(str.isdigit, table.columns)):
        texts = [text for column in table.columns.values() for text in cells.distinct(column).values]
        return all(map(numbers.is_number_or_missing, texts))
    first, *rest = table.columns
    return set(cells.as_text(table.columns[first]).to_pylist()) == set(rest)


def identify(entry: Entry, entries: Sequence[Entry], options: DatasetOptions) -> None:
    table = entry.source
    if not isinstance(table, Table) or entry.is_edge_list or not table.columns:
        return
    names = Names(table.columns, table.file)
    asked = options.id_column if entry.shared.id_column is None else entry.shared.id_column
    if entry.fitted is None:
        entry.counters = identity.row_numbers(table)
    if asked is not None:
        entry.id_column = None if asked is False else names.one(asked, "id_column")
    elif entry.fitted is not None and not _fitted_as_matrix(entry.fitted):
        entry.id_column = _id_as_fitted(table, names, entry.fitted)
    elif entry.is_graph or entry.shared.transpose or (entry.fitted and entry.fitted.transposed):
        first = names.names[0]
        is_label = (
            spelling.names_an_index(first) or spelling.names_an_id(first) or _starts_with_text(table, first)
        )
        entry.id_column = first if is_label and not (entry.counters and entry.shared.transpose) else None
    elif (entry.given_ids is None and table.ids is None) or entry.is_long:
        others = [
            e.source for e in entries if e is not entry and isinstance(e.source, Table) and not e.is_edge_list
        ]
        entry.id_column = identity.find_id(table, others, _taken(entry, names, options), entry.is_long)
    entry.counters.pop(entry.id_column or "", None)


def _id_as_fitted(table: Table, names: Names, fitted: SourceSchema) -> str | None:
    if fitted.id_column is not None and (found := names.find(fitted.id_column)):
        return found
    new = [name for name in names.names if name not in set(fitted.names or ())]
    return next(filter(spelling.names_an_id, new), None)


def _starts_with_text(table: Table, name: str) -> bool:
    head = cells.as_text(table.columns[name].slice(0, 20)).to_pylist()
    return any(
        numbers.readings(text) == (None, None) and not spelling.is_missing_number(text) for text in head
    )


def _taken(entry: Entry, names: Names, options: DatasetOptions) -> set[str]:
    """Columns that are known not to be the id."""
    refs = [entry.shared.reference_column, options.reference_column, *entry.shared.describe_columns]
    refs += options.describe_columns
    for view in entry.views.values():
        refs += [view.pivot.column, view.pivot.value] if view.pivot else []
        refs += [ref for ref in view.types if names.find(ref)]
    taken = {name for ref in refs if ref is not None for name in names.matching(ref)}
    return taken | set(filter(spelling.names_an_index, entry.counters))


def reading(entry: Entry, table: Table) -> Reading:
    marks = numbers.marks_of(table, entry.shared.decimal, entry.fitted.decimal if entry.fitted else None)
    entry.decimal = marks.decimal
    missing = frozenset(map(spelling.clean, entry.shared.missing_values))
    return Reading(table, marks, missing, entry.shared.day_first, entry.fitted is not None)


def value_columns(entry: Entry, table: Table) -> list[str]:
    return [name for name in table.columns if name != entry.id_column and name not in entry.counters]


def as_grid(entry: Entry, table: Table, findings: Findings) -> Grid:
    """For a table that is to be transposed, or that holds a square matrix. Its ids become the grid's."""
    names, read = value_columns(entry, table), reading(entry, table)
    while len(names) > 1 and _starts_with_text(table, names[0]) and not entry.is_graph:
        findings.drop(table.file, names.pop(0), "it describes the rows of a matrix")
    if not names:
        raise table.fault("no_features", "it has no columns of numbers.")
    ids = table.ids if entry.id_column is None else cells.as_text(table.columns[entry.id_column])
    if ids is not None and table.named and sorted(names) == sorted(ids.to_pylist()):
        names = ids.to_pylist()
    data = (
        wide.matrix(table, [read.column(name, "number") for name in names])
        if table.shape[0]
        else np.empty((0, 0))
    )
    named = table.named and names != list(map(str, range(len(names))))
    return Grid(
        file=table.file,
        data=data,
        ids=ids,
        names=names if named else None,
        locate=table.locate,
        notes=table.notes,
    )


def holds_numbers(entry: Entry, table: Table) -> bool:
    return not any(_starts_with_text(table, name) for name in value_columns(entry, table)[-20:][1:])


def holds_links(entry: Entry, table: Table) -> bool:
    """Whether a table is a graph's matrix. Unasked, it must be symmetric, as a matrix in any format must."""
    if entry.is_graph:
        return True
    is_plain = all(view.model_fields_set <= {"header", "ids", "id_column"} for view in entry.views.values())
    if (
        entry.fitted
        or not is_plain
        or len(value_columns(entry, table)) != table.shape[0]
        or table.shape[0] < 8
    ):
        return False
    return holds_numbers(entry, table) and graphs.is_symmetric(as_grid(entry, table, Findings()).data)
