"""Sends a pandas index as the samples' ids, and puts results back on it."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from viewfuse.errors import InvalidInput

# With one of these options, the caller has said where a view's ids are.
ID_OPTIONS = {"ids", "id_column", "pivot", "aggregate", "source_column"}


def is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


@dataclass(frozen=True)
class CallerIndex:
    frames: list[Any]
    # Of the frames whose index is sent as their ids.
    ids_by_view: dict[str, list[str]]
    indexes: list[Any]

    @classmethod
    def of(cls, views: Mapping[str, Any], options: dict[str, Any]) -> Self | None:
        frames = {
            name: view.to_frame() if view.ndim == 1 else view
            for name, view in views.items()
            if is_pandas(view)
        }
        if not frames:
            return None
        free = {
            name: frame
            for name, frame in frames.items()
            if not ID_OPTIONS & {*options, *options.get("views", {}).get(name, ())}
        }
        indexed = {name: frame for name, frame in free.items() if not _counts_rows(frame.index)}
        # Beside a shuffled or filtered frame, 0, 1, 2, ... are ids too.
        if any(_is_row_numbers(frame.index) for frame in indexed.values()):
            indexed = free
            _require_no_other_key(free)
        ids = {name: _as_ids(frame.index) for name, frame in indexed.items()}
        return cls(
            [frame.copy(deep=False) for frame in frames.values()], ids, [f.index for f in indexed.values()]
        )

    def series(self, columns: dict[str, Any]) -> dict[str, Any]:
        """The result's columns as Series: on the caller's index if that covers every sample, else by id."""
        import pandas

        result = pandas.DataFrame({name: values for name, values in columns.items() if values is not None})
        result.index = known = pandas.Index(columns["id"], dtype=object)
        for index, values in self._candidates(len(known)):
            rows = known.get_indexer(pandas.Index(_as_ids(values), dtype=object))
            if len(set(rows.tolist()) - {-1}) == len(known) == len(rows):
                result = result.iloc[rows].set_axis(index)
                break
        return {name: result.get(name) for name in columns}

    def _candidates(self, n: int) -> list[tuple[Any, Any]]:
        """Pairs of an index, and values along it that may be the samples' ids."""
        if self.indexes:
            union = self.indexes[0].append(self.indexes[1:]).unique()
            return [(union, union)]
        whole = [frame for frame in self.frames if len(frame) == n]
        keys = [
            (frame.index, column)
            for frame in whole
            for _, column in frame.items()
            if column.dtype.kind != "f"
        ]
        return keys + [(frame.index, range(n)) for frame in whole]


def _as_ids(values: Any) -> list[str]:
    return [str(value) for value in values]


def _is_row_numbers(index: Any) -> bool:
    return index.name is None and index.dtype.kind in "iu"


def _counts_rows(index: Any) -> bool:
    return _is_row_numbers(index) and index.equals(sys.modules["pandas"].RangeIndex(len(index)))


def _require_no_other_key(frames: dict[str, Any]) -> None:
    first, *others = frames.values()
    for other in others:
        shared = [name for name in first.columns.intersection(other.columns) if first[name].dtype.kind != "f"]
        if shared and not first.index.equals(other.index):
            detail = (
                f"The frames' indexes differ, and they share the column '{shared[0]}'. To join on it, call "
                "set_index on each or give the option id_column; to join on the index, give the index a name."
            )
            raise InvalidInput({"code": "ambiguous_ids", "detail": detail})
