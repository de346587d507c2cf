"""Finds where the table starts in the first rows of a sheet or text file, and whether it has a header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from viewfuse_engine.datasets.readers.request import Hints
from viewfuse_engine.datasets.source import fault, unique_names
from viewfuse_engine.datasets.tables import spelling

HEAD_ROWS = 100
_MAX_PREAMBLE = 40
_VALUE = re.compile(r"(?i)[-+(\u2212$€£¥\s]*(\.?\d[-\d\s.,:/'+%)$€£¥etz]*|inf|infinity)|true|false")
_YEAR = re.compile(r"(19|20)\d\d(-\d\d){0,2}")
_END = re.compile(r"(?i)(source|target|src|dst|from|to|node|vertex|start|end)([\W_].*|\d)?|[abuvij]")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    # Positions among the rows given.
    start: int
    first_data: int
    header: Row | None
    # Whether the first row could as well be an edge between two nodes.
    doubtful: bool = False

    def require_certain(self, file: str) -> None:
        if self.doubtful:
            raise fault(
                "ambiguous_header", file, "its first row could be column names or an edge. Set `header`."
            )

    def names(self, width: int) -> list[str]:
        if self.header is None:
            return [str(j) for j in range(width)]
        cells = [*map(spelling.clean, self.header), *[""] * (width - len(self.header))]
        return unique_names(cell or f"Unnamed: {j}" for j, cell in enumerate(cells))

    @property
    def notes(self) -> list[str]:
        skipped = [f"{self.start} rows above the table skipped"] if self.start else []
        return [*skipped, "no header" if self.header is None else "first row is the header"]


def find(rows: Sequence[Row], hints: Hints) -> Layout:
    """`rows` hold trimmed text, and at least one is not empty."""
    asked = hints.options
    start = _start(rows, hints) if asked.skip_rows is None else asked.skip_rows
    while start < len(rows) - 1 and not any(rows[start]) and (asked.header or len(rows[start]) < 2):
        start += 1
    if start >= len(rows):
        return Layout(start, start, None)
    header = asked.header
    if header is None and asked.kind == "graph" and len(rows[start]) == 2 and not hints.expected_names:
        header = _heads_edges(rows[start], rows[start + 1 :])
        if header is None:
            return Layout(start, start, None, doubtful=True)
    if header is None:
        header = _is_expected(rows[start], hints) or _is_header(rows[start], rows[start + 1 :])
    if not header:
        return Layout(start, start, None)
    below = set(rows[start + 1]) if start + 1 < len(rows) else set()
    underlined = len(rows[start]) > 1 and any(below) and not "".join(below).strip("-=")
    return Layout(start, start + 1 + underlined, rows[start])


def _start(rows: Sequence[Row], hints: Hints) -> int:
    """A title or export details are narrower than the header, or set off from it by an empty row."""
    filled = [sum(map(bool, row)) for row in rows]
    start, widest = None, 0
    for i, row in enumerate(rows[:_MAX_PREAMBLE]):
        stands_out = filled[i] > widest or (filled[i] == widest > 1 and not filled[i - 1])
        if stands_out and (_is_expected(row, hints) or names_values(row, rows[i + 1 :]) or _counts_up(row)):
            start = i
        widest = max(widest, filled[i])
    if start is not None:
        return start
    for i, row in enumerate(rows):
        is_title = filled[i] == 1 < max(filled) and row[0] and not _VALUE.fullmatch(row[0])
        if filled[i] and not is_title:
            # Data with no header may start with rows that are mostly empty.
            return i if _is_header(row, rows[i + 1 :]) or len(rows[0]) < len(row) else 0
    return 0


def _is_expected(row: Row, hints: Hints) -> bool:
    if not hints.expected_names:
        return False
    known = sum(spelling.folded(cell) in hints.expected_names for cell in row if not _VALUE.fullmatch(cell))
    return 2 * known > min(len(row), len(hints.expected_names))


def _is_header(row: Row, body: Sequence[Row]) -> bool:
    if names_values(row, body) or _counts_up(row):
        return True
    given = [cell for cell in row if not spelling.is_missing_number(cell)]
    if not any(_VALUE.fullmatch(cell) for cell in given):
        # All text: names do not come up again as values.
        below = {cell for other in body for cell in other}
        return bool(given) and 2 * sum(cell in below for cell in given) < len(given)
    years = all(map(_YEAR.fullmatch, row[1:])) and not any(
        _YEAR.fullmatch(other[-1]) for other in body if other
    )
    if len(row) > 2 and body and (years or (spelling.names_an_id(row[0]) and _steps_by_one(row[1:]))):
        return True
    # The names 0, 1 that pandas gives, over columns of fractions.
    fractions = all(
        not other[0].lstrip("-").isdigit() and _VALUE.fullmatch(other[0]) for other in body if other
    )
    return list(row) == ["0", "1", "2"][: len(row)] and len(body) > 2 and fractions


def _heads_edges(row: Row, body: Sequence[Row]) -> bool | None:
    nodes = {cell for other in body for cell in other}
    if nodes.intersection(row):
        return False
    if any(
        _END.fullmatch(cell) or spelling.names_an_id(cell) or spelling.may_name_an_id(cell) for cell in row
    ):
        return True
    shapes = {re.sub(r"\d+", "0", node) for node in nodes if node}
    return (
        any(re.sub(r"\d+", "0", cell) not in shapes for cell in row)
        if all("0" in s for s in shapes)
        else None
    )


def names_values(row: Row, body: Sequence[Row]) -> bool:
    """Whether most columns of numbers or dates have a word on top."""
    words = values = 0
    for j, cell in enumerate(row[:200]):
        if spelling.is_missing_number(cell):
            continue
        below = [
            other[j] for other in body[:30] if j < len(other) and not spelling.is_missing_number(other[j])
        ]
        if 2 * sum(bool(_VALUE.fullmatch(value)) for value in below) > len(below):
            is_value = bool(_VALUE.fullmatch(cell)) and not _YEAR.fullmatch(cell)
            words += not _VALUE.fullmatch(cell)
            values += is_value
    return words > 0 and (words >= values or spelling.names_an_id(row[0]))


def _counts_up(row: Row) -> bool:
    """The names 0, 1, 2, 3 that pandas gives, perhaps after an index or before a second frame."""
    cells = row[1:] if row and not row[0] else row
    if list(cells[:4]) != ["0", "1", "2", "3"][: 4 if len(cells) == len(row) else len(cells)] or not any(
        cells
    ):
        return False
    return all(b == "0" or (a.isdigit() and b == str(int(a) + 1)) for a, b in pairwise(cells))


def _steps_by_one(cells: Row) -> bool:
    return (
        len(cells) > 1
        and cells[0].isdigit()
        and list(cells) == [str(int(cells[0]) + j) for j in range(len(cells))]
    )
