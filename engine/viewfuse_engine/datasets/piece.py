"""A view before it is joined to the others, and what is said to the user on the way."""

from dataclasses import dataclass, field

import pyarrow as pa

from viewfuse_engine.arrays import Ints, Matrix
from viewfuse_engine.datasets.source import Locate
from viewfuse_engine.datasets.summary import ColumnSummary, Dropped
from viewfuse_engine.datasets.view import Columns, Kind


@dataclass(frozen=True, eq=False)
class Keys:
    """Which sample each of `n` rows belongs to. The views of one table share theirs."""

    name: str
    file: str
    n: int
    ids: pa.Array | None = None
    id_column: str | None = None
    locate: Locate | None = None
    # Where empty rows were passed over: the place of each remaining row, and how many there were in all.
    positions: Ints | None = None
    n_with_empty: int | None = None
    # The first of the row numbers that were saved with the table.
    numbered_from: int | None = None
    # Whether the order of the ids means nothing, as in an edge list or a long table.
    unordered: bool = False


@dataclass(frozen=True, eq=False)
class Piece:
    """`data` has a row for each of `keys`, or for those of them in `present`."""

    name: str
    keys: Keys
    data: Matrix
    kind: Kind = "features"
    columns: Columns | None = None
    present: Ints | None = None
    # Whether a sample with no row here has zeros. In a dense view, `zeros` is that row.
    absent_is_zero: bool = False
    zeros: list[float] | None = None
    # Whether its columns are terms or items, of which new samples may have others.
    open_ended: bool = False
    text_column: str | None = None
    notes: list[str] = field(default_factory=list)
    column_summaries: list[ColumnSummary] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class KnownLabels:
    keys: Keys
    values: pa.Array


@dataclass
class Findings:
    """All that the sources of one upload have given so far."""

    keys: list[Keys] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    described: list[Piece] = field(default_factory=list)
    labels: list[KnownLabels] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    blank_columns: list[str] = field(default_factory=list)
    # The dataset's `describe_columns` that some table has.
    matched: set[str | int] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def drop(self, file: str, column: str | None, reason: str, warn: bool = False) -> None:
        self.dropped.append(Dropped(file=file, column=column, reason=reason))
        if warn:
            what = file if column is None else f"{file}: column {column!r}"
            self.warnings.append(f"{what} was left out: {reason}.")
