"""Turns one shaped entry into pieces, labels and described columns."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse_engine.datasets import matrices, shaping
from viewfuse_engine.datasets.entry import Entry
from viewfuse_engine.datasets.options import DatasetOptions
from viewfuse_engine.datasets.piece import Findings, Keys, KnownLabels
from viewfuse_engine.datasets.source import Budget, Grid, Table, fault, unique_names
from viewfuse_engine.datasets.tables import cells, edges, numbers, spelling, wide
from viewfuse_engine.datasets.tables.columns import Reading
from viewfuse_engine.datasets.tables.long import Groups
from viewfuse_engine.datasets.tables.selection import Names
from viewfuse_engine.datasets.tables.views import Cutter


def build(entry: Entry, options: DatasetOptions, budget: Budget, findings: Findings) -> None:
    budget.check_shape(
        entry.source.shape[0], 0 if entry.is_graph else entry.source.shape[1], entry.source.file
    )
    if isinstance(entry.source, Grid):
        _matrix(entry, entry.source, options, budget, findings)
    elif entry.is_edge_list:
        _edges(entry, entry.source, budget, findings)
    elif entry.source.columns:
        _table(entry, entry.source, options, budget, findings)


def keys_of(entry: Entry) -> Keys:
    source = entry.source
    keys = Keys(entry.name, source.file, source.shape[0], id_column=entry.id_column, locate=source.locate)
    ids = entry.given_ids if entry.given_ids is not None else source.ids
    if isinstance(source, Table):
        first = next(iter(entry.counters.values()), None)
        keys = replace(
            keys, positions=source.positions, n_with_empty=source.n_with_empty, numbered_from=first
        )
        if entry.id_column is not None:
            return replace(keys, ids=cells.as_text(source.columns[entry.id_column]))
        if ids is not None and source.positions is not None and len(ids) == source.n_with_empty:
            ids = ids.take(source.positions)
    if ids is None:
        return keys
    from_file = not isinstance(entry.shared.ids, list) and keys.n > 0
    return replace(keys, ids=cells.as_text(_one_each(ids, keys.n, from_file, "ids", "rows", source.file)))


def _one_each(values: pa.Array, n: int, from_file: bool, option: str, axis: str, file: str) -> pa.Array:
    """A side file's extra first line is its header, if it is not written like the lines below."""
    if from_file and len(values) == n + 1:
        first, second = values[:2].to_pylist()
        has_digits = [any(map(str.isdigit, text)) for text in (first, second)]
        if has_digits == [False, True] or spelling.names_an_id(first) or first in ("x", "name", "names"):
            return values[1:]
    if len(values) != n:
        raise fault("wrong_length", file, f"it has {n:,} {axis}, but `{option}` lists {len(values):,}.")
    return values


def _matrix(entry: Entry, grid: Grid, options: DatasetOptions, budget: Budget, findings: Findings) -> None:
    if entry.given_names is not None:
        from_file = not isinstance(entry.shared.column_names, list)
        names = _one_each(entry.given_names, grid.shape[1], from_file, "column_names", "columns", grid.file)
        grid = replace(grid, names=unique_names(names.to_pylist()))
    keys = keys_of(entry)
    findings.keys.append(keys)
    for name, asked in entry.views.items():
        if entry.fitted is None and asked.kind == "graph" and grid.shape[0] != grid.shape[1]:
            text = f"it is {grid.shape[0]} x {grid.shape[1]}. A graph is a square matrix, or an edge list."
            raise fault("not_a_graph", grid.file, text)
        if entry.fitted is not None and (grid.names is not None or grid.shape[1] != entry.fitted.width):
            asked = asked.model_copy(update={"columns": None, "exclude": []})
        piece = matrices.piece(name, grid, keys, asked, budget, findings)
        findings.pieces.append(piece)
        kept = asked.model_dump(include={"columns", "exclude", "absent", "directed"}, exclude_defaults=True)
        entry.explicit[name] = kept | {"kind": piece.kind}
    if grid.annotations and entry.fitted is None:
        table = Table(file=grid.file, columns=grid.annotations)
        _set_aside(entry, Reading(table, numbers.Marks()), keys, None, options, findings)


def _edges(entry: Entry, table: Table, budget: Budget, findings: Findings) -> None:
    reading = shaping.reading(entry, table)
    for name, asked in entry.views.items():
        roles = edges.roles(reading, asked, budget, findings)
        pieces = edges.pieces(name, reading, roles, asked, budget) if table.shape[0] else []
        findings.pieces += pieces
        findings.keys += [piece.keys for piece in pieces[:1]]
        entry.explicit[name] = asked.model_dump(include={"period", "directed", "absent"}) | {
            "kind": "graph",
            "source_column": roles.source,
            "target_column": roles.target,
            "weight_column": roles.weight or False,
            "layer_column": roles.layer or False,
            "columns": [name for name in vars(roles).values() if name is not None],
        }


def _table(entry: Entry, table: Table, options: DatasetOptions, budget: Budget, findings: Findings) -> None:
    reading = shaping.reading(entry, table)
    groups = _groups(entry, table) if entry.is_long else None
    keys = groups.keys if groups else keys_of(entry)
    findings.keys.append(keys)
    reserved = {*entry.counters, *([entry.id_column] if entry.id_column else [])}
    if entry.fitted is None:
        reserved |= _set_aside(entry, reading, keys, groups, options, findings)
    for name in entry.counters:
        findings.drop(table.file, name, "it holds row numbers")
    if spelling.names_features(entry.id_column):
        text = (
            f"each {entry.id_column!r} was read as a sample. If the columns are the samples, set `transpose`."
        )
        findings.warnings.append(f"{table.file}: {text}")
    cutter = Cutter(reading, keys, groups, reserved, budget, findings)
    for name, asked in entry.views.items():
        pieces, explicit = cutter.cut(name, asked)
        findings.pieces += pieces
        entry.explicit |= {name: explicit} if pieces else {}
        is_aside = len(reserved) > len(entry.counters) + bool(entry.id_column) or options.population == name
        if not pieces and entry.fitted is None and (asked.columns or not is_aside):
            left_out = "".join(
                f" {d.column!r}: {d.reason}." for d in findings.dropped[-3:] if d.file == table.file
            )
            raise table.fault(
                "no_features", f"the view '{name}' has no column that can be a feature.{left_out}"
            )
    entry.day_first = cutter.day_first
    for name in table.columns:
        if name not in cutter.accounted and name not in reserved and entry.fitted is None:
            findings.drop(table.file, name, "it is in no view")


def _groups(entry: Entry, table: Table) -> Groups:
    if entry.id_column is None:
        raise table.fault(
            "missing_id", "`pivot` and `aggregate` combine the rows of each id: set `id_column`."
        )
    ids, codes = cells.encoded(table.columns[entry.id_column])
    if (blank := pc.index(ids, "").as_py()) >= 0:
        raise table.fault("missing_id", "the id is empty.", int(np.argmax(codes == blank)), entry.id_column)
    file, locate = table.file, table.locate

    def first_row(group: int) -> tuple[str, int]:
        row = int(np.argmax(codes == group))
        return locate(row) if locate else (file, row + 1)

    keys = Keys(entry.name, file, len(ids), ids.cast(pa.string()), entry.id_column, first_row, unordered=True)
    return Groups(keys, codes)


def _set_aside(
    entry: Entry,
    reading: Reading,
    keys: Keys,
    groups: Groups | None,
    options: DatasetOptions,
    findings: Findings,
) -> set[str]:
    """Takes out the reference and described columns, and gives their names."""
    table = reading.table
    names = Names(table.columns, table.file)
    reference = None if options.reference_column is None else names.find(options.reference_column)
    if entry.shared.reference_column is not None:
        reference = names.one(entry.shared.reference_column, "reference_column")
    described = names.many(entry.shared.describe_columns, "describe_columns")
    for ref in options.describe_columns:
        described += (found := names.matching(ref))
        findings.matched.update([ref] if found else [])
    if groups is not None:
        kept = {
            name: groups.first(table.columns[name]) for name in [reference, *described] if name is not None
        }
        reading = replace(reading, table=replace(table, columns=kept, locate=keys.locate))
    if reference is not None:
        findings.labels.append(KnownLabels(keys, cells.as_text(reading.table.columns[reference])))
    types = {
        name: kind
        for view in entry.views.values()
        for ref, kind in view.types.items()
        for name in names.matching(ref)
    }
    columns = [reading.column(name, types.get(name)) for name in dict.fromkeys(described)]
    columns = [reading.column(c.name, "category") if c.type == "text" else c for c in columns]
    if columns:
        piece = wide.dense_piece(entry.name, keys, replace(reading.table, named=True), columns)
        findings.described.append(replace(piece, column_summaries=[column.summary() for column in columns]))
    return {*described, *([reference] if reference is not None else [])}
