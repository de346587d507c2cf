"""Cuts a table into its views."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from viewfuse_engine.datasets import features, storage
from viewfuse_engine.datasets.options import Aggregate, ColumnType, Pivot, ViewOptions
from viewfuse_engine.datasets.piece import Findings, Keys, Piece
from viewfuse_engine.datasets.source import Budget, quoted
from viewfuse_engine.datasets.summary import MAX_LISTED_COLUMNS
from viewfuse_engine.datasets.tables import cells, columns, identity, long, spelling, wide
from viewfuse_engine.datasets.tables.columns import Column, Reading
from viewfuse_engine.datasets.tables.long import Groups
from viewfuse_engine.datasets.tables.selection import Names

_ANSWERS = re.compile(r"(?i)labels?|class|target|cluster|ground[\W_]?truth")


@dataclass
class Cutter:
    reading: Reading
    keys: Keys
    # Set for a long table.
    groups: Groups | None
    # Columns that no view may have.
    reserved: set[str]
    budget: Budget
    findings: Findings
    # Columns that went into a view, or were left out with a reason.
    accounted: set[str] = field(default_factory=set)
    day_first: bool | None = None

    def __post_init__(self) -> None:
        self.names = Names(self.reading.table.columns, self.reading.table.file)

    def cut(self, name: str, asked: ViewOptions) -> tuple[list[Piece], dict[str, Any]]:
        """A view's pieces, and options that would give the same of any other rows."""
        is_zero = asked.absent == "zero" or (asked.absent is None and self.groups is not None)
        if asked.pivot is not None:
            pieces, explicit = self._pivot(name, asked, asked.pivot)
        else:
            pieces, explicit = self._columns(name, asked)
        pieces = [
            replace(p, absent_is_zero=is_zero, notes=self.reading.table.notes + p.notes) for p in pieces
        ]
        return pieces, explicit | {"absent": "zero" if is_zero else "unknown"}

    def _pivot(self, name: str, asked: ViewOptions, pivot: Pivot) -> tuple[list[Piece], dict[str, Any]]:
        assert self.groups is not None
        item = self.names.one(pivot.column, "pivot.column")
        value = None if pivot.value is None else self.names.one(pivot.value, "pivot.value")
        values = None if value is None else self._finite(self.reading.column(value, "number")).floats()
        items = self.reading.table.columns[item]
        piece = long.pivoted(name, self.groups, items, values, pivot.aggregate, self.budget)
        if not np.isfinite(storage.stored_values(piece.data)).all():
            raise self.reading.table.fault("infinite_value", "a total is beyond 3e38.", column=value)
        what = "count of rows" if value is None else f"{pivot.aggregate} of {quoted(value)}"
        piece = replace(piece, notes=[f"{what} for each {quoted(item)}"])
        used = [item] if value is None else [item, value]
        self.accounted.update(used)
        explicit = {"pivot": {"column": item, "value": value, "aggregate": pivot.aggregate}, "columns": used}
        return [features.settled(piece, False, self.budget) if asked.sparse is False else piece], explicit

    def _columns(self, name: str, asked: ViewOptions) -> tuple[list[Piece], dict[str, Any]]:
        kept = self._replayed(asked) if self.reading.replaying else self._chosen(asked)
        self.day_first = next((c.day_first for c in kept if c.day_first is not None), self.day_first)
        rules = self._rules(name, asked, kept)
        # Text, and the categories of a long table, are counted in views of their own.
        apart = [
            c for c in kept if c.type == "text" or (rules and c.type == "category" and c.name not in rules)
        ]
        together = [column for column in kept if column not in apart]
        pieces = [self._dense(name, together, rules, asked)] if together else []
        is_alone = len(asked.types if self.reading.replaying else kept) == 1
        for column in apart:
            pieces.append(self._counted(name if is_alone else f"{name}.{column.name}", column))
        explicit = {"columns": [c.name for c in kept], "types": {c.name: c.type for c in kept}}
        own_rules = {column: rule for column, rule in rules.items() if column}
        return pieces, explicit | {"aggregate": (own_rules or True) if rules else False}

    def _replayed(self, asked: ViewOptions) -> list[Column]:
        """What is missing is reported later, and only if the model needs it."""
        given = self.reading.table.columns
        return [self.reading.column(name, kind) for name, kind in asked.types.items() if name in given]

    def _chosen(self, asked: ViewOptions) -> list[Column]:
        types: dict[str, ColumnType] = {
            name: kind for ref, kind in asked.types.items() for name in self.names.many([ref], "types")
        }
        excluded = self.names.many(asked.exclude, "exclude")
        for name in excluded:
            self._drop(name, "it is in `exclude`")
        chosen = self.names.many(asked.columns, "columns") if asked.columns else self.names.names
        unwanted = self.reserved.union(excluded)
        kept = [self._feature(name, types.get(name)) for name in chosen if name not in unwanted]
        self.accounted.update(chosen)
        return [column for column in kept if column is not None]

    def _feature(self, name: str, wanted: ColumnType | None) -> Column | None:
        table = self.reading.table
        n = table.shape[0]
        if (
            wanted is None
            and table.named
            and spelling.names_an_id(name)
            and not identity.has_fractions(table.columns[name])
        ):
            if self.groups is not None or 2 * len(cells.encoded(table.columns[name])[0]) > n:
                return self._drop(name, "it holds ids")
            wanted = "category"
        column = self.reading.column(name, wanted)
        if column.is_empty():
            self.findings.blank_columns.append(name)
            return self._drop(name, "it is empty", warn=True)
        if wanted is None and self.groups is not None and columns.is_wordy(column.levels, 2.5):
            return self.reading.column(name, "text")
        if wanted is None and self.groups is None and identity.is_identifier(column, n):
            return self._drop(
                name, "nearly every row has its own value; set its `types` to keep it", warn=True
            )
        if _ANSWERS.fullmatch(name):
            text = f"column {name!r} is a feature. If it holds known labels, name it as `reference_column`."
            self.findings.warnings.append(f"{table.file}: {text}")
        return column

    def _drop(self, name: str, reason: str, warn: bool = False) -> Column | None:
        if name not in self.accounted:
            self.accounted.add(name)
            self.findings.drop(self.reading.table.file, name, reason, warn)
        return None

    def _rules(self, name: str, asked: ViewOptions, kept: list[Column]) -> dict[str, Aggregate]:
        """How each column's rows combine. Empty unless the table is long."""
        if self.groups is None:
            return {}
        if not asked.aggregate:
            text = f"another view of it has many rows an id, so '{name}' needs `aggregate` or `pivot` too."
            raise self.reading.table.fault("invalid_options", text)
        rules: dict[str, Aggregate] = {"": "sum"}
        rules |= {c.name: "max" if c.type == "date" else "sum" for c in kept if c.type in ("number", "date")}
        for ref, rule in asked.aggregate.items() if isinstance(asked.aggregate, dict) else ():
            matched = (
                self.names.matching(ref) if self.reading.replaying else self.names.many([ref], "aggregate")
            )
            rules |= dict.fromkeys(matched, rule)
        for column in kept:
            rule = rules.get(column.name, "count")
            if (column.type == "category" and rule != "count") or (column.type == "date" and rule == "sum"):
                text = f"a {column.type} has no {rule}."
                raise self.reading.table.fault("invalid_options", text, column=column.name)
        return rules

    def _dense(self, name: str, kept: list[Column], rules: dict[str, Aggregate], asked: ViewOptions) -> Piece:
        table, zeros, notes = self.reading.table, None, []
        if self.groups is not None:
            kept = [self.groups.combined(self._finite(column), rules[column.name]) for column in kept]
            zeros = [0 if rules[column.name] in ("sum", "count") else np.nan for column in kept]
            notes = [
                "rows combined by id: " + ", ".join(f"{rules[c.name]} of {quoted(c.name)}" for c in kept[:20])
            ]
            table = replace(table, locate=self.keys.locate)
        elif any(column.type != "number" for column in kept):
            zeros = [0 if column.type == "number" else np.nan for column in kept]
        piece = replace(wide.dense_piece(name, self.keys, table, kept), zeros=zeros, notes=notes)
        if self.reading.replaying:
            return features.settled(piece, False, self.budget)
        piece = replace(piece, column_summaries=[column.summary() for column in kept[:MAX_LISTED_COLUMNS]])
        keeps_gaps = zeros is not None and np.isnan(zeros).any()
        return features.settled(
            piece, False if keeps_gaps and not asked.sparse else asked.sparse, self.budget
        )

    def _counted(self, name: str, column: Column) -> Piece:
        summaries = [] if self.reading.replaying else [column.summary()]
        if column.texts is None:
            assert self.groups is not None
            piece = long.pivoted(name, self.groups, column.labels(), None, "count", self.budget)
            return replace(
                piece, notes=[f"count of rows for each {quoted(column.name)}"], column_summaries=summaries
            )
        piece = wide.text_piece(name, self.keys, column.name, column.texts, self.budget)
        piece = replace(
            piece, notes=[f"counts of the words in {quoted(column.name)}"], column_summaries=summaries
        )
        if self.groups is not None:
            return replace(piece, data=self.groups.summed(piece.data))
        return wide.without_blank_texts(piece, column.texts)

    def _finite(self, column: Column) -> Column:
        if (row := pc.index(pc.is_inf(column.values), True).as_py()) >= 0:
            raise self.reading.table.fault("infinite_value", "the value is infinite.", row, column.name)
        return column
