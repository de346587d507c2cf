"""Python values, as a workbook or JSON holds them, to Arrow columns."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa


def column(values: Sequence[Any]) -> pa.Array:
    """Values of mixed types become text, and are then typed like the cells of a CSV file."""
    types = set(map(type, values)) - {type(None)}
    if len(types) <= 1 or types == {int, float}:
        try:
            return pa.array(values)
        except (pa.ArrowException, OverflowError):
            pass
    return pa.array([None if value is None else text(value) for value in values], pa.string())


def text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if value.is_integer() and abs(value) < 1e18:
            return str(int(value))
        case float():
            # A further 0 keeps 1.234 from being taken for a thousands separator.
            return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value))
        case datetime.datetime():
            return value.isoformat(" ")
    return str(value)
