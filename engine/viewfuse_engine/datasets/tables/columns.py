"""Decides what each column holds, and converts it."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse_engine.arrays import Floats
from viewfuse_engine.datasets.options import ColumnType
from viewfuse_engine.datasets.source import Table, quoted
from viewfuse_engine.datasets.summary import ColumnSummary
from viewfuse_engine.datasets.tables import cells, dates, numbers, spelling
from viewfuse_engine.datasets.tables.cells import Distinct
from viewfuse_engine.errors import InputError

_SAMPLE = 300
_FEW_LEVELS = 12
_PADDED_CODE = re.compile(r"0\d+")
_UNSPACED_SCRIPT = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")


@dataclass(frozen=True, eq=False)
class Column:
    """`values` is an Arrow array of numbers, days or level codes, with null or NaN where missing."""

    name: str
    type: ColumnType
    values: Any = None
    levels: list[str] = field(default_factory=list)
    # In place of `values`, for free text.
    texts: Distinct | None = None
    day_first: bool | None = None

    def floats(self) -> Floats:
        return np.asarray(self.values.to_numpy(zero_copy_only=False), float)

    def labels(self) -> pa.Array:
        codes = pa.array(self.floats(), from_pandas=True).cast(pa.int32())
        return pa.DictionaryArray.from_arrays(codes, pa.array(self.levels, pa.string()))

    def is_empty(self) -> bool:
        if self.texts is not None:
            return not any(self.texts.values)
        first = self.values[0].as_py()
        return (first is None or math.isnan(first)) and self.n_missing() == len(self.values)

    def summary(self) -> ColumnSummary:
        return ColumnSummary(
            name=self.name, type=self.type, n_missing=self.n_missing(), n_levels=len(self.levels) or None
        )

    def n_missing(self) -> int:
        if self.texts is not None:
            return int(self.texts.counts()[[not text for text in self.texts.values]].sum())
        return pc.sum(pc.is_null(self.values, nan_is_null=True)).as_py() or 0


@dataclass(frozen=True)
class Reading:
    """How to read the cells of one table."""

    table: Table
    marks: numbers.Marks
    missing: frozenset[str] = frozenset()
    day_first: bool | None = None
    # New samples keep the types of the fit, whatever their few rows suggest.
    replaying: bool = False

    def column(self, name: str, wanted: ColumnType | None = None) -> Column:
        raw = self.table.columns[name]
        if pa.types.is_dictionary(raw.type) and not cells.is_text(raw):
            raw = raw.cast(raw.type.value_type)
        if pa.types.is_nested(raw.type):
            text = f"it holds {raw.type}, which cannot be a feature. Leave it out with `exclude`."
            raise self.table.fault("unsupported_column", text, column=name)
        if wanted not in ("category", "text") and (typed := self._typed(name, raw, wanted)):
            return typed
        found = cells.distinct(raw)
        if self.missing:
            found = replace(found, values=["" if text in self.missing else text for text in found.values])
        convert = {"number": self._number, "date": self._date, "category": self._category, "text": _text}
        return convert[wanted or self._infer(found)](name, found)

    def _typed(self, name: str, raw: Any, wanted: ColumnType | None) -> Column | None:
        """A column that the file typed, or that is plainly numbers."""
        kind = raw.type
        if pa.types.is_temporal(kind):
            is_date = pa.types.is_date(kind) or pa.types.is_timestamp(kind)
            return Column(name, wanted or ("date" if is_date else "number"), dates.from_arrow(raw))
        if wanted == "date":
            return None
        if pa.types.is_decimal(kind) or pa.types.is_float16(kind) or (wanted and pa.types.is_boolean(kind)):
            raw = raw.cast(pa.float64())
        elif kind in (pa.string(), pa.large_string()) and len(raw) > 1 and not self.missing:
            if wanted is None and any(
                _PADDED_CODE.fullmatch(c or "") for c in raw.slice(0, _SAMPLE).to_pylist()
            ):
                return None
            raw = numbers.parse_plain(raw, self.marks)
        if raw is None or not cells.is_number(raw):
            return None
        if codes := [value for text in self.missing if (value := numbers.readings(text)[0]) is not None]:
            is_code = pc.is_in(raw.cast(pa.float64(), safe=False), pa.array(codes))
            raw = pc.if_else(is_code, None, raw)
        return Column(name, "number", raw)

    def _infer(self, found: Distinct) -> ColumnType:
        given = [i for i, text in enumerate(found.values) if not spelling.is_missing_number(text)]
        if not given:
            return "number" if all(map(spelling.is_missing, found.values)) else "category"
        sample = given[:: 1 + len(given) // _SAMPLE]
        texts, counts = [found.values[i] for i in sample], found.counts()[sample]
        is_number = np.array([numbers.readings(text) != (None, None) for text in texts])
        if not any(map(_PADDED_CODE.fullmatch, texts)) and _mostly(is_number, counts):
            return "number"
        if _mostly(np.array(list(map(dates.is_date, texts))), counts):
            return "date"
        is_varied = len(given) > min(200, found.counts()[given].sum() / 2)
        return "text" if is_varied and is_wordy(texts) else "category"

    def _number(self, name: str, found: Distinct) -> Column:
        values, unclear = numbers.parse(found.values, self.marks)
        if unclear is not None:
            text = "could have a decimal mark or a thousands separator. Set `decimal` to '.' or ','."
            raise self._fault("ambiguous_number", name, found, unclear, text)
        return Column(name, "number", self._checked(name, found, values, "number"))

    def _date(self, name: str, found: Distinct) -> Column:
        values, day_first, unclear = dates.parse(found.values, self.day_first)
        if unclear is not None:
            text = "could have the day or the month first, and no other row shows which. Set `day_first`."
            raise self._fault("ambiguous_date", name, found, unclear, text)
        return Column(name, "date", self._checked(name, found, values, "date"), day_first=day_first)

    def _checked(self, name: str, found: Distinct, values: list[float | None], kind: str) -> pa.Array:
        for code, (text, value) in enumerate(zip(found.values, values, strict=True)):
            if value is None and not spelling.is_missing_number(text):
                remedy = f"is not a {kind}. Correct it, or list it in `missing_values`."
                if not self.replaying:
                    remedy += f" If the column does not hold {kind}s, set its `types`."
                if found.first_row(code) == 0 and self.table.spreadsheet:
                    remedy += " If this row holds units, remove it."
                raise self._fault(f"not_a_{kind}", name, found, code, remedy)
        return pa.array(found.spread([np.nan if value is None else value for value in values]))

    def _category(self, name: str, found: Distinct) -> Column:
        given = {text for text in found.values if not spelling.is_missing(text)}
        # Among codes such as EU and APAC, NA is a place. For new samples, the levels of the fit decide.
        among_codes = len(given) > 1 and all(re.fullmatch("[A-Z]{2,5}", text) for text in given)
        texts = found.values
        if {text.lower() for text in given} <= {"true", "false"} and given:
            texts, given = [text.lower() for text in texts], {"false", "true"}
        elif "NA" in texts and (among_codes or self.replaying) and given != {"YES", "NO"}:
            given.add("NA")
        levels = sorted(given)
        codes = dict(zip(levels, range(len(levels)), strict=True))
        narrow = pa.int8() if len(levels) < 128 else pa.int32()
        return Column(name, "category", pa.array(map(codes.get, texts), narrow).take(found.codes), levels)

    def _fault(self, code: str, name: str, found: Distinct, value: int, text: str) -> InputError:
        return self.table.fault(code, f"{quoted(found.values[value])} {text}", found.first_row(value), name)


def _text(name: str, found: Distinct) -> Column:
    values = ["" if spelling.is_missing(text) else text for text in found.values]
    return Column(name, "text", texts=replace(found, values=values))


def _mostly(fits: Any, counts: Any) -> bool:
    """Whether the cells that do not fit are slips. In 0, 1, 2, 3+ they are not: that is a category."""
    share = counts[fits].sum() / counts.sum()
    if share == 1 or (share >= 0.5 and counts[~fits].sum() == 1):
        return True
    if len(fits) <= _FEW_LEVELS:
        return bool(share >= 0.8 and counts[~fits].max() == 1)
    return bool(share >= 0.8 or (fits.mean() >= 0.8 and (~fits).sum() <= 3))


def is_wordy(texts: list[str], words: float = 3) -> bool:
    sample = texts[:_SAMPLE]
    total = sum(len(text.split()) + len(_UNSPACED_SCRIPT.findall(text)) / 2 for text in sample)
    return total >= words * len(sample) > 0
