"""Numbers as people write them: 1,234.5 and 1.234,5 and (12) and 5 %."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from viewfuse_engine.datasets.source import Table
from viewfuse_engine.datasets.tables import cells, spelling

_EXPONENT = r"(?:[eE][-+]?\d+)?"
_WITH_POINT = re.compile(
    rf"(?:(?:\d+|[1-9]\d{{0,2}}(?:[, ']\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}|(?i:inf(inity)?)"
)
_WITH_COMMA = re.compile(rf"(?:(?:\d+|[1-9]\d{{0,2}}(?:[. ']\d{{3}})+)(?:,\d+)?|,\d+){_EXPONENT}")
_DECORATED = re.compile(r"([-+(]?) ?[$€£¥₹]? ?(-?)(.*?) ?([$€£¥₹%]?)([-)]?)", re.DOTALL)
_SAMPLE = 200


@dataclass(frozen=True)
class Marks:
    """How to read 1,234 and 1.234 where the column itself does not say."""

    decimal: str | None = None
    # Whether the user gave `decimal`, so that no other reading is tried.
    strict: bool = False
    # Files with semicolons come from places where a point may group thousands.
    doubt_points: bool = False


def marks_of(table: Table, given: str | None, at_fit: str | None) -> Marks:
    if given is not None:
        return Marks(given, strict=True)
    shown = None
    if table.shape[0] > 1 or table.delimiter:
        heads = [column.slice(0, _SAMPLE) for column in list(table.columns.values())[:_SAMPLE]]
        shown = _shown(
            [cell for head in heads if cells.is_text(head) for cell in set(head.to_pylist()) if cell]
        )
    if shown is None and (table.delimiter == "," or not all(map(cells.is_text, table.columns.values()))):
        shown = "." if table.delimiter else None
    return Marks(shown or at_fit, doubt_points=table.delimiter == ";")


def _shown(texts: Sequence[str]) -> str | None:
    """The decimal mark, if some cells can be read with it alone and none with the other alone."""
    found = set()
    if not any("," in text for text in texts):
        texts = [text for text in texts if "." in text][:_SAMPLE]
    for text in texts:
        if ("," in text or "." in text) and len(text) < 40:
            point, comma = readings(text)
            if (point is None) != (comma is None):
                found.add("," if point is None else ".")
    return found.pop() if len(found) == 1 else None


def readings(text: str) -> tuple[float | None, float | None]:
    """The value with a decimal point, and with a decimal comma; None where that cannot be."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    parts = _DECORATED.fullmatch(text.strip())
    if parts is None or (parts[1] == "(") != (parts[5] == ")"):
        return None, None
    opening, minus, digits, unit, closing = parts.groups()
    factor = -1 if minus or closing or opening == "-" else 1
    divisor = 100 if unit == "%" else 1
    point = float(re.sub("[, ']", "", digits)) if _WITH_POINT.fullmatch(digits) else None
    comma = float(re.sub("[. ']", "", digits).replace(",", ".")) if _WITH_COMMA.fullmatch(digits) else None
    return (
        None if point is None else factor * point / divisor,
        None if comma is None else factor * comma / divisor,
    )


def is_number_or_missing(text: str) -> bool:
    return readings(text) != (None, None) or spelling.is_missing_number(text)


def parse_plain(column: Any, marks: Marks) -> Any | None:
    """The quick way, for a column of nothing but bare numbers and missing cells."""
    head = [
        cell
        for cell in column.slice(0, 20).to_pylist()
        if cell and not spelling.is_missing_number(cell.strip())
    ]
    if not all(re.fullmatch(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*", cell) for cell in head):
        return None
    if marks.decimal == "," or (marks.decimal is None and marks.doubt_points):
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        if marks.decimal == ",":
            column = pc.replace_substring(column, ",", ".")
    elif any("," in cell for cell in head):
        return None
    with suppress(pa.ArrowInvalid):
        return column.cast(pa.float64())
    trimmed = pc.utf8_trim_whitespace(column)
    missing = pc.is_in(trimmed, pa.array(list(spelling.MISSING_NUMBER), trimmed.type))
    with suppress(pa.ArrowInvalid):
        return pc.if_else(missing, None, trimmed).cast(pa.float64())
    return None


def parse(texts: Sequence[str], marks: Marks) -> tuple[list[float | None], int | None]:
    """Each text's value, or None where it is no number; and the first text that could be read two ways."""
    both = list(map(readings, texts))
    if marks.strict:
        return [pair[marks.decimal == ","] for pair in both], None
    shown = {"," if point is None else "." for point, comma in both if (point is None) != (comma is None)}
    decimal = marks.decimal if not shown else shown.pop() if len(shown) == 1 else None
    unclear = (
        i
        for i, (point, comma) in enumerate(both)
        if None not in (point, comma) and point != comma and (shown or marks.doubt_points or "," in texts[i])
    )
    values = [
        comma if point is None or (decimal == "," and comma is not None) else point for point, comma in both
    ]
    return values, next(unclear, None) if decimal is None else None
