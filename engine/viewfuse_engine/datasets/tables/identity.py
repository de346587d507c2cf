"""Finds a table's id column and its saved row numbers."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse_engine.datasets.source import Table
from viewfuse_engine.datasets.tables import cells, columns, dates, numbers, spelling

_SAMPLE = 2_000
# With fewer rows, a column may count up or hold no repeats by chance.
MIN_ROWS = 10


def row_numbers(table: Table) -> dict[str, int]:
    """The leading columns that only count the rows, each with its first number."""
    found: dict[str, int] = {}
    for name in list(table.columns)[:3]:
        is_index = spelling.names_an_index(name)
        if spelling.names_an_id(name) or (
            not is_index and (found or table.shape[0] < MIN_ROWS or table.shape[1] < 2)
        ):
            break
        values = _integers(table.columns[name])
        if values is None or values[0] not in (0, 1) or (np.diff(values) != 1).any():
            break
        found[name] = int(values[0])
    return found


def find_id(table: Table, others: Sequence[Table], taken: Collection[str], is_long: bool) -> str | None:
    """`taken` columns have another use. In a long table, ids repeat."""
    names = [name for name in table.columns if name not in taken]
    if not names or (table.shape[1] < 2 and not spelling.names_an_id(names[0])):
        return None
    first = names[0] if list(table.columns).index(names[0]) <= len(taken) else None
    elsewhere = {spelling.folded(name) for other in others if other.named for name in other.columns}
    shared = [name for name in names if table.named and elsewhere and spelling.folded(name) in elsewhere]
    called_id = [name for name in names if table.named and spelling.names_an_id(name)]
    called_id = [name for name in called_id if name.lower() == "id" or not has_fractions(table.columns[name])]
    # A name that other tables have too is what they join on, even where this one has an id of its own.
    called_id.sort(key=lambda name: (name not in shared, name.lower() != "id"))
    if is_long:
        repeating = [name for name in called_id if _variety(table.columns[name]) < 1]
        return next(
            iter([name for name in repeating if name in shared] or repeating or called_id or shared), first
        )
    if table.index in names and not (called_id and called_id[0] in shared):
        return table.index
    for group in ([name for name in called_id if name in shared], called_id):
        varied = [name for name in group if _variety(table.columns[name]) > 0.9]
        if leading := varied or [
            name for name in group if name == first or name.lower() == "id" or len(group) == 1 == len(shared)
        ]:
            return leading[0]
    unnamed = [first] if first is not None else []
    return next((name for name in [*unnamed, *shared[:20]] if _holds_ids(table, name, others)), None)


def _is_found_elsewhere(name: str, values: list[str], others: Sequence[Table]) -> bool:
    """Whether another table has many of these values, in the column of that name or in its first."""
    for other in others:
        same = [own for own in other.columns if spelling.folded(own) == spelling.folded(name) and other.named]
        if not same and all(text.lstrip("-").isdigit() for text in values):
            continue
        for own in (same or list(other.columns))[:1]:
            theirs = cells.as_text(other.columns[own])
            if 3 * (pc.sum(pc.is_in(theirs, pa.array(values))).as_py() or 0) > min(len(values), len(theirs)):
                return True
    return False


def _holds_ids(table: Table, name: str, others: Sequence[Table]) -> bool:
    column, n = table.columns[name], table.shape[0]
    hinted = table.named and (spelling.may_name_an_id(name) or name.startswith("Unnamed: 0"))
    head = cells.as_text(column.slice(0, 200)).to_pylist()
    if not all(head) or has_fractions(column) or pa.types.is_boolean(column.type):
        return False
    # A few repeats among ids are a fault to report, not a reason to take them for a category.
    if _variety(column) < (0.9 if n >= 20 else 1):
        return False
    is_shared = _is_found_elsewhere(name, head, others)
    if any(map(dates.is_date, head)):
        return (is_shared or hinted) and _variety(column) == 1
    numeric = sum(map(numbers.is_number_or_missing, head))
    if 2 * numeric >= len(head):
        if not all(text.lstrip("-").isdigit() for text in head):
            return False
        padded = any(len(text) > 1 and text.startswith("0") for text in head)
        leads = is_shared and n > 2 and name == next(iter(table.columns)) and not name.isdigit()
        return (hinted or padded or leads) and _variety(column) == 1
    hinted = hinted or spelling.names_features(name)
    if columns.is_wordy(head) and not (is_shared or hinted):
        return False
    return n >= MIN_ROWS or is_shared or hinted or _alike(head)


def _alike(texts: list[str]) -> bool:
    """Such as s1, s2, s3."""
    return all(any(map(str.isdigit, text)) and any(map(str.isalpha, text)) for text in texts)


def is_identifier(column: columns.Column, n: int) -> bool:
    """Names, e-mail addresses and other ids: nearly every row has its own value, so they group nothing."""
    return len(column.levels) >= 2 * MIN_ROWS and len(column.levels) > 0.9 * (n - column.n_missing())


def _variety(column: Any) -> float:
    head = column.slice(0, _SAMPLE)
    return len(cells.encoded(head)[0]) / max(1, len(head))


def has_fractions(column: Any) -> bool:
    values = [numbers.readings(text)[0] for text in cells.as_text(column.slice(0, 50)).to_pylist()]
    return None not in values and any(value % 1 for value in values if value is not None)


def _integers(column: Any) -> Any:
    if len(column) and not column.null_count and (cells.is_number(column) or column.type == pa.string()):
        head = cells.as_text(column.slice(0, 2)).to_pylist()
        if head in (["0", "1"], ["1", "2"], ["0"], ["1"]):
            with suppress(pa.ArrowInvalid):
                return np.asarray(pc.cast(column, pa.int64()))
    return None
