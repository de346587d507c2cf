"""Reads link tables and the main graph: rows of two names and, optionally, a weight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.datasets import graphs, matrices
from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.options import DatasetOptions, LinkTable
from viewfuse_engine.datasets.parts import Upload
from viewfuse_engine.datasets.readers import values
from viewfuse_engine.datasets.source import Budget, Grid, Table, listed, quoted, unique_names
from viewfuse_engine.datasets.tables import cells, numbers
from viewfuse_engine.datasets.tables.columns import Reading
from viewfuse_engine.errors import InputError

LARGEST_WEIGHT = 1e12


@dataclass(frozen=True, eq=False)
class _End:
    """What may stand at one end of a link, and the number of each."""

    name: str
    meaning: str
    known: pa.Array
    numbers: Ints

    def find(self, column: Any) -> Ints:
        """-1 for what is not known."""
        found = pc.index_in(cells.as_text(column), value_set=self.known).fill_null(-1)
        return np.append(self.numbers, -1)[found.to_numpy()]


def take_tables(upload: Upload, options: DatasetOptions, budget: Budget) -> dict[str, Table]:
    """Takes them out of the upload, as they are no views."""
    tables = {}
    for name in options.relation_files:
        source = upload.sources.pop(name, None)
        if not isinstance(source, Table | Grid):
            text = f"The options name a table of links {quoted(name)}, but nothing of that name was uploaded."
            raise InputError("unknown_file", f"{text} There are: {listed(upload.sources, 20)}.", file=name)
        tables[name] = matrices.as_table(source, budget) if isinstance(source, Grid) else source
    return tables


def attach(dataset: Dataset, tables: dict[str, Table], options: DatasetOptions) -> Dataset:
    relations = dataset.relations
    if options.links:
        relations = replace(relations, links=_links(dataset, tables, options.links))
    if options.main_graph is not None:
        names = [view.name for view in dataset.views]
        relations = replace(relations, main_graph=_main_graph(names, tables, options), main_nodes=names)
    return replace(dataset, relations=relations)


def _links(dataset: Dataset, tables: dict[str, Table], asked: Sequence[LinkTable]) -> Sparse:
    parts = [
        _pairs(_table(link.table, tables, "links"), [_samples(dataset, v) for v in link.views], link.header)
        for link in asked
    ]
    first, second, weights = map(np.concatenate, zip(*parts, strict=True))
    must, cannot = (_symmetric(first, second, sign * weights, len(dataset.ids)) for sign in (1, -1))
    clashes = np.append(
        np.transpose(must.multiply(cannot).nonzero()), first[(first == second) & (weights < 0)].repeat(2)
    )
    if len(clashes):
        one, other = dataset.ids.take(clashes[:2]).to_pylist()
        text = f"{quoted(one)} and {quoted(other)} are linked both as belonging together and as not. Keep one link."
        raise InputError("conflicting_links", text, parameter="links")
    return must - cannot


def _main_graph(names: list[str], tables: dict[str, Table], options: DatasetOptions) -> Floats:
    assert options.main_graph is not None
    table = _table(options.main_graph, tables, "main_graph")
    end = _End("", f"view. The views are: {listed(names, 20)}", pa.array(names), np.arange(len(names)))
    first, second, weights = _pairs(table, [end, end], None)
    if (weights < 0).any():
        raise table.fault("negative_weight", "a main graph's weights must be 0 or more.")
    return _symmetric(first, second, weights, len(names)).toarray()


def _symmetric(first: Ints, second: Ints, weights: Floats, n: int) -> Sparse:
    """Of the positive weights, as an edge list is read."""
    return graphs.undirected(sp.csr_array((np.maximum(weights, 0), (first, second)), shape=(n, n)), False)


def _samples(dataset: Dataset, name: str) -> _End:
    view = next((view for view in dataset.views if view.name == name), None)
    if view is None:
        text = f"`links` names {quoted(name)}, which is no view. They are: {listed(v.name for v in dataset.views)}."
        raise InputError("unknown_view", text, parameter="links", view=name)
    ids = dataset.own_ids(view)
    return _End(name, f"id in the view '{name}', whose ids start {listed(ids[:3])}", ids, view.rows)


def _table(given: str | Sequence[Sequence[Any]], tables: dict[str, Table], option: str) -> Table:
    if isinstance(given, str):
        return tables[given]
    columns = zip(*((*row, 1)[:3] for row in given), strict=True)
    named = dict(zip(("first", "second", "weight"), map(values.column, map(list, columns)), strict=True))
    return Table(file=f"`{option}`", columns=named)


def _pairs(table: Table, ends: list[_End], header: bool | None) -> tuple[Ints, Ints, Floats]:
    table = _with_names(_without_row_numbers(_without_blanks(table)), ends, header)
    names = _roles(list(table.columns), ends)
    if len(names) not in (2, 3) or table.shape[0] == 0:
        text = "a table of links needs rows with a column for each end, and perhaps a third for the weight."
        raise table.fault("invalid_links", f"it is {table.shape[0]:,} x {table.shape[1]:,}, but {text}")
    found = [end.find(table.columns[name]) for end, name in zip(ends, names, strict=False)]
    for end, name, places in zip(ends, names, found, strict=False):
        if len(unknown := np.flatnonzero(places < 0)):
            value = cells.as_text(table.columns[name])[int(unknown[0])]
            raise table.fault("unknown_id", f"{quoted(value)} is no {end.meaning}.", unknown[0], name)
    weights: Floats = np.ones(table.shape[0])
    if len(names) == 3:
        weights = Reading(table, numbers.marks_of(table, None, None)).column(names[2], "number").floats()
    if len(bad := np.flatnonzero(~(np.abs(weights) <= LARGEST_WEIGHT))):
        text = f"the weight must be a number of size at most {LARGEST_WEIGHT:g}."
        raise table.fault("invalid_weight", text, bad[0], names[2])
    return found[0], found[1], weights.astype(np.float32)


def _roles(names: list[str], ends: list[_End]) -> list[str]:
    """The columns of the two ends, then that of the weight: by name where the names say so, else by position."""
    weights = [name for name in names if name.lower() == "weight"][:1]
    by_view = [end.name for end in ends]
    if ends[0].name and set(by_view) <= set(names):
        return by_view + (weights or [name for name in names if name not in by_view])
    return [name for name in names if name not in weights] + weights


def _without_blanks(table: Table) -> Table:
    """Spreadsheets leave empty rows and columns around a table."""
    filled = {
        name: np.asarray(pc.not_equal(cells.as_text(column), "")) for name, column in table.columns.items()
    }
    rows = np.flatnonzero(np.any(list(filled.values()), axis=0))
    columns = {name: column.take(rows) for name, column in table.columns.items() if filled[name].any()}
    return replace(table, columns=columns, locate=lambda row: table.place(int(rows[row])))


def _first_row(table: Table) -> list[str]:
    return [next(iter(cells.as_text(column[:1]).to_pylist()), "") for column in table.columns.values()]


def _without_row_numbers(table: Table) -> Table:
    """pandas and R save them first, under an empty name."""
    if table.named or table.shape[1] < 3 or _first_row(table)[0]:
        return table
    return replace(table, columns=dict(list(table.columns.items())[1:]))


def _with_names(table: Table, ends: list[_End], header: bool | None) -> Table:
    """Text files are read with no header, since only the ids can tell whether the first row is one."""
    if table.named or 0 in table.shape:
        return table
    row = _first_row(table)
    known = [end.find(pa.array([cell]))[0] >= 0 for end, cell in zip(ends, row, strict=False)]
    if header is None and any(known) and row == list(map(str, range(len(row)))):
        text = "it could be a link, or the numbers of the columns. Set the table's `header`."
        raise table.fault("ambiguous_header", text, 0)
    if header is None:
        header = not any(known) and not all(cell.isdigit() for cell in row[:2])
    if not header:
        return table
    columns = dict(zip(unique_names(row), (column[1:] for column in table.columns.values()), strict=True))
    return replace(table, columns=columns, named=True, locate=lambda number: table.place(number + 1))
