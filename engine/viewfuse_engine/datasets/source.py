"""What a reader gives back: a table of columns or a matrix, not yet given any meaning."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from viewfuse_engine.arrays import Ints
from viewfuse_engine.datasets.options import Limits
from viewfuse_engine.errors import InputError

# The file, and the row in it as its user would count, of a table's row.
Locate = Callable[[int], tuple[str, int]]


def fault(code: str, file: str, text: str, row: int | None = None, column: str | None = None) -> InputError:
    where: dict[str, str | int] = {"file": file}
    place = file
    if row is not None:
        where["row"], place = row, f"{place}, row {row}"
    if column is not None:
        where["column"], place = column, f"{place}, column {quoted(column)}"
    return InputError(code, f"{place}: {text}", **where)


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(values: Iterable[object], most: int = 8) -> str:
    items = list(values)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + rest


@dataclass(eq=False, kw_only=True)
class Source:
    file: str
    # How it was read, in plain phrases for the dataset's description.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    ids: pa.Array | None = None
    locate: Locate | None = None


@dataclass(eq=False, kw_only=True)
class Table(Source):
    """Unnamed columns are called by their positions."""

    columns: dict[str, Any]
    named: bool = True
    # Laid out by hand, so it may hold empty rows and totals.
    spreadsheet: bool = False
    delimiter: str | None = None
    # The column that the file itself marks as its index.
    index: str | None = None
    # Once empty rows are removed: the place of each remaining row, and how many there were in all.
    positions: Ints | None = None
    n_with_empty: int | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(next(iter(self.columns.values()), ())), len(self.columns)

    def place(self, row: int) -> tuple[str, int]:
        return self.locate(row) if self.locate else (self.file, row + 1)

    def fault(self, code: str, text: str, row: int | None = None, column: str | None = None) -> InputError:
        file, number = (self.file, None) if row is None else self.place(int(row))
        return fault(code, file, text, number, column)


@dataclass(eq=False, kw_only=True)
class Grid(Source):
    """A dense or sparse matrix of any numeric type."""

    data: Any
    names: list[str] | None = None
    stored_sparse: bool = False
    # From a format whose users store samples as rows or as columns, with nothing to say which.
    either_way: bool = False
    transposed: bool = False
    # Columns about the samples that are no part of the matrix.
    annotations: dict[str, pa.Array] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.shape


@dataclass(eq=False, kw_only=True)
class Labels(Source):
    """Reference labels that a container holds beside its views."""

    values: pa.Array


@dataclass(eq=False, kw_only=True)
class Skipped(Source):
    reason: str


# By the name inside a container. A file that holds one thing calls it "".
Sources = dict[str, Source]


def unique_names(names: Iterable[str]) -> list[str]:
    """A repeated name gets a suffix, as in pandas: x, x.1, x.2."""
    taken: dict[str, int] = {}
    for name in names:
        free = name
        while free in taken:
            taken[name] += 1
            free = f"{name}.{taken[name]}"
        taken[free] = 0
    return list(taken)


class Budget:
    """Refuses what is over a limit, before it is unpacked."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.left = limits.max_unpacked_bytes

    def spend(self, n_bytes: int, file: str) -> None:
        self.allow(n_bytes, file)
        self.left -= n_bytes

    def allow(self, n_bytes: int, file: str) -> None:
        """As `spend`, for another form of bytes that were already counted."""
        if n_bytes > self.left:
            limit = self.limits.max_unpacked_bytes
            raise fault("too_large", file, f"the upload unpacks to more than the limit of {limit:,} bytes.")

    def check_shape(self, rows: int, columns: int, file: str) -> None:
        if rows > self.limits.max_rows:
            raise fault(
                "too_many_rows", file, f"{rows:,} rows are over the limit of {self.limits.max_rows:,}."
            )
        if columns > self.limits.max_columns:
            text = f"{columns:,} columns are over the limit of {self.limits.max_columns:,}."
            raise fault("too_many_columns", file, text)

    def check_either_way(self, shape: tuple[int, ...], file: str) -> None:
        """For a matrix that may yet be transposed."""
        if max(shape, default=0) > max(self.limits.max_rows, self.limits.max_columns):
            self.check_shape(shape[0], shape[-1], file)

    def check_views(self, count: int, file: str) -> None:
        if count > self.limits.max_views:
            raise fault(
                "too_many_views", file, f"{count:,} views are over the limit of {self.limits.max_views}."
            )
