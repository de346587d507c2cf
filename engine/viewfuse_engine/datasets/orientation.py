"""Finds the views that are stored with a column a sample, where the ids or the other views prove it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from viewfuse_engine.datasets import shaping
from viewfuse_engine.datasets.entry import Entry
from viewfuse_engine.datasets.source import Grid, Table
from viewfuse_engine.datasets.tables import cells
from viewfuse_engine.datasets.tables.spelling import names_features


@dataclass(eq=False)
class _Axes:
    entry: Entry
    rows: int
    columns: int
    column_names: list[str] | None
    can_turn: bool

    def row_ids(self) -> pa.Array | None:
        source = self.entry.source
        if self.entry.given_ids is not None:
            return self.entry.given_ids
        if isinstance(source, Table) and self.entry.id_column is not None:
            return cells.as_text(source.columns[self.entry.id_column])
        return source.ids

    @property
    def has_ids(self) -> bool:
        return not (
            self.entry.given_ids is None and self.entry.id_column is None and self.entry.source.ids is None
        )


def decide(entries: Sequence[Entry], label_counts: Sequence[int]) -> dict[Entry, str]:
    """The entries to transpose, each with the reason."""
    turned = {entry: "as asked" for entry in entries if entry.shared.transpose}
    if any(entry.fitted for entry in entries):
        return turned | {entry: "as in the fit" for entry in entries if _as_fitted(entry)}
    axes = [_axes(entry) for entry in entries if not entry.is_edge_list]
    for one in axes:
        if one.entry in turned:
            one.rows, one.columns = one.columns, one.rows
        elif one.can_turn and _lists_columns(one):
            turned[one.entry] = "because its ids are as many as its columns"
    open_ones = [one for one in axes if one.entry not in turned]
    turned |= _by_ids(open_ones) if len(open_ones) > 1 else {}
    positional = [one for one in axes if not one.has_ids and not one.entry.is_long]
    anchors = [
        one.rows for one in open_ones if one.has_ids and not one.entry.is_long and one.entry not in turned
    ]
    return turned | _by_lengths(positional, [*label_counts, *anchors[:1]])


def _as_fitted(entry: Entry) -> bool:
    fitted, source = entry.fitted, entry.source
    if fitted is None or not fitted.transposed or entry.shared.transpose is not None:
        return False
    if isinstance(source, Table):
        return source.shape[0] == fitted.width or len(shaping.value_columns(entry, source)) != fitted.width
    rows, columns = source.shape
    if source.either_way:
        return rows == columns or columns != fitted.width
    return rows == fitted.width != columns


def _axes(entry: Entry) -> _Axes:
    source = entry.source
    is_free = entry.shared.transpose is None and not entry.is_graph and not entry.is_long
    if isinstance(source, Grid):
        return _Axes(entry, *source.shape, source.names, is_free and source.names is None)
    names = shaping.value_columns(entry, source)
    is_plain = entry.shared.reference_column is None and not any(
        v.columns or v.types for v in entry.views.values()
    )
    can_turn = is_free and is_plain and shaping.holds_numbers(entry, source)
    return _Axes(entry, source.shape[0], len(names), names if source.named else None, can_turn)


def _lists_columns(one: _Axes) -> bool:
    ids = one.entry.given_ids if one.entry.given_ids is not None else one.entry.source.ids
    return ids is not None and len(ids) == one.columns != one.rows and len(ids) != one.rows + 1


def _by_ids(axes: list[_Axes]) -> dict[Entry, str]:
    turned: dict[Entry, str] = {}
    named = [one for one in axes if one.can_turn and one.column_names and one.columns > 2]
    for one in sorted(named, key=lambda one: not names_features(one.entry.id_column)):
        others = [other for other in axes if other is not one and other.entry not in turned]
        if found := next((other for other in others if _heads_are_ids_of(one, other)), None):
            turned[one.entry] = f"because its column names are the ids of '{found.entry.name}'"
    for one in named:
        if one.entry not in turned and any(
            _both_by_column(one, other) for other in named if other is not one
        ):
            turned[one.entry] = "because its column names, not its rows, are what the views have in common"
    return turned


def _heads_are_ids_of(one: _Axes, other: _Axes) -> bool:
    if one.column_names == list(map(str, range(one.columns))) or (ids := other.row_ids()) is None:
        return False
    matches = _shared(ids, pa.array(one.column_names))
    return 2 * matches > min(one.columns, other.rows) and not _share_rows(one, other)


def _both_by_column(one: _Axes, other: _Axes) -> bool:
    """Not January's customers beside February's: the columns must look like samples, or the rows like features."""
    common = set(one.column_names or ()) & set(other.column_names or ())
    if (
        len(common) < 3
        or 2 * len(common) <= min(one.columns, other.columns)
        or not (one.has_ids and other.has_ids)
    ):
        return False
    heads = [one.entry.id_column or "", other.entry.id_column or ""]
    if all(map(names_features, heads)):
        return True
    is_named_alike = heads[0] == heads[1] and not heads[0].startswith("Unnamed")
    like_samples = any(map(names_features, heads)) or all(re.search(r"\d", name) for name in common)
    return like_samples and not is_named_alike and not _share_rows(one, other)


def _share_rows(one: _Axes, other: _Axes) -> bool:
    own, theirs = one.row_ids(), other.row_ids()
    return own is not None and theirs is not None and _shared(own, theirs) > 0


def _shared(many: pa.Array, few: pa.Array) -> int:
    return pc.sum(pc.is_in(cells.as_text(many), cells.as_text(few))).as_py() or 0


def _by_lengths(axes: list[_Axes], known: list[int]) -> dict[Entry, str]:
    """Turns views so that all have the same number of rows, if only one number allows it."""
    # A header says that the columns are features, whatever their number.
    free = [
        one for one in axes if one.can_turn and not (one.column_names and not one.column_names[0].isdigit())
    ]
    choices = [{one.rows, one.columns} if one in free else {one.rows} for one in axes] + [
        {n} for n in known[:1]
    ]
    common = set.intersection(*choices) if axes else set()
    if not common or (len(common) > 1 and len({one.rows for one in axes}) == 1):
        return {}
    n = max(common)
    turned = [one for one in free if one.rows != n]
    by_convention = all(isinstance(one.entry.source, Grid) and one.entry.source.either_way for one in turned)
    # 60 x 5 beside 50 x 5 is two views of different lengths, not five samples.
    if len(turned) == len(axes) and not known and not by_convention:
        return {}
    # Nor is 60 x 5 beside 5 x 3.
    if not known and not by_convention and any(one.rows > n for one in turned) and n < 10:
        return {}
    return {one.entry: f"because the other views or the labels have {n} samples" for one in turned}
