"""Removes what people leave around a table: empty rows, empty margins and a row of totals."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse_engine.arrays import Bools
from viewfuse_engine.datasets.piece import Findings
from viewfuse_engine.datasets.source import Table
from viewfuse_engine.datasets.tables import cells, numbers, spelling

_TOTAL = re.compile(
    r"(?i)((grand )?totals?( général)?|sum|summe|gesamt(summe|ergebnis)?|totaal|totale|合计|合計):?"
)


def tidied(table: Table, findings: Findings) -> Table:
    columns = dict(table.columns)
    while table.shape[0] and len(columns) > 1:
        last = next(reversed(columns))
        if (table.named and not last.startswith("Unnamed: ")) or not _empty(columns[last]).all():
            break
        del columns[last]
    table = replace(table, columns=columns)
    empty = np.ones(table.shape[0], bool)
    for column in columns.values():
        if not (empty := empty & _empty(column)).any():
            break
    kept, total = np.flatnonzero(~empty), table.shape[0]
    if len(kept) > 2 and _is_total(table, int(kept[-1])):
        file, row = table.place(int(kept[-1]))
        findings.warnings.append(f"{file}: row {row} holds totals, and was left out.")
        kept, total = kept[:-1], int(kept[-1])
    if len(kept) == table.shape[0]:
        return table
    is_prefix = len(kept) == 0 or kept[-1] == len(kept) - 1
    return replace(
        table,
        columns={name: c.slice(0, len(kept)) if is_prefix else c.take(kept) for name, c in columns.items()},
        locate=lambda row: table.place(int(kept[row])),
        positions=kept,
        n_with_empty=total,
        notes=table.notes + [f"{empty.sum()} empty rows skipped"] * bool(empty.any()),
    )


def _empty(column: Any) -> Bools:
    if pa.types.is_dictionary(column.type):
        found = cells.distinct(column)
        return np.array([not text for text in found.values], bool)[found.codes]
    if column.type == pa.string():
        blank = pc.or_(pc.equal(column, ""), pc.ascii_is_space(column)).fill_null(True)
        return blank.to_numpy(zero_copy_only=False)
    return column.is_null().to_numpy(zero_copy_only=False)


def _is_total(table: Table, row: int) -> bool:
    """A last row that is labelled as one, unlike any other; or whose numbers are all their columns' sums."""
    for column in list(table.columns.values())[:3]:
        label = column[row].as_py()
        if isinstance(label, str) and _TOTAL.fullmatch(label.strip()):
            return pc.sum(pc.equal(column, label)).as_py() == 1
    sums = 0
    for column in table.columns.values():
        label = column[row].as_py()
        if label is None or label == "":
            continue
        if isinstance(label, str) and (
            spelling.is_missing_number(label) or numbers.readings(label)[0] is None
        ):
            return False
        values = column if cells.is_number(column) else None
        if column.type == pa.string() and len(column) < 100_000:
            values = numbers.parse_plain(column, numbers.Marks())
        if values is None or not np.isclose(
            pc.sum(values.slice(0, row)).as_py() or 0, values[row].as_py(), 1e-6
        ):
            return False
        sums += pc.count_distinct(values.slice(0, row)).as_py() > 3 and values[row].as_py() != 0
    return sums >= 2
