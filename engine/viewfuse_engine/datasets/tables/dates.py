"""Dates as people write them, to days since 1970-01-01."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_DAY_SECONDS = 86_400
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"({'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_TIME = r"(?:,?[ t](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?(am|pm|utc|z)?)?"
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)(?:[-/]|\.(?=\d\d?\.\d{{4}}|\d\d\.\d\d))(\d\d?)[-/.](\d{{4}}|\d\d){_TIME}")
_DAY_NAME = re.compile(rf"(\d\d?)\.?[- ]{_NAME},?[- ](\d{{4}}|\d\d){_TIME}")
_NAME_DAY = re.compile(rf"{_NAME} (\d\d?),? (\d{{4}}){_TIME}")


def from_arrow(column: Any) -> Any:
    """For dates, timestamps, times of day and durations."""
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
    ticks = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return pc.divide(ticks.cast(pa.float64(), safe=False), per_second * float(_DAY_SECONDS))


def parse(texts: Sequence[str], day_first: bool | None) -> tuple[list[float | None], bool | None, int | None]:
    """Each text's day or None; the order of day and month; and the first text that leaves that order open."""
    year_last = [found for text in texts if (found := _YEAR_LAST.fullmatch(text.lower()))]
    unclear = None
    if day_first is None and year_last:
        if any(int(found[1]) > 12 for found in year_last):
            day_first = True
        elif any(int(found[2]) > 12 for found in year_last):
            day_first = False
        elif all("." in found[0][:3] for found in year_last):
            day_first = True
        elif open_ones := {found[0] for found in year_last if int(found[1]) != int(found[2])}:
            unclear = next(i for i, text in enumerate(texts) if text.lower() in open_ones)
    return [_days(text, bool(day_first)) for text in texts], day_first, unclear


def is_date(text: str) -> bool:
    return _days(text, True) is not None or _days(text, False) is not None


def _days(text: str, day_first: bool) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = _iso(text) or _written(text.lower(), day_first)
        if moment is not None:
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() / _DAY_SECONDS
    return None


def _iso(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text) if _ISO.match(text) else None
    return None


def _written(text: str, day_first: bool) -> datetime | None:
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = found.groups()[:3]
    elif found := _YEAR_LAST.fullmatch(text):
        day, month, year = found.group(1, 2, 3) if day_first else found.group(2, 1, 3)
    elif found := _DAY_NAME.fullmatch(text):
        day, month, year = found.groups()[:3]
    elif found := _NAME_DAY.fullmatch(text):
        month, day, year = found.groups()[:3]
    else:
        return None
    hour, minute, second = (int(part or 0) for part in found.groups()[3:6])
    if found[7] in ("am", "pm"):
        hour = hour % 12 + 12 * (found[7] == "pm")
    # Two-digit years run from 1930 to 2029, as in Excel.
    century = 0 if len(year) == 4 else 2000 if int(year) < 30 else 1900
    number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month)
    return datetime(century + int(year), number, int(day), hour, minute, second)
