"""One way of describing the samples: a matrix of features, or a graph."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from viewfuse_engine.arrays import Ints, Matrix
from viewfuse_engine.stored import storable

Kind = Literal["features", "graph"]


@storable("columns")
@dataclass(frozen=True)
class Columns:
    """What the columns of a view mean, where its file named them."""

    names: list[str]
    # By column name. Such a cell holds its level's position in the list. Booleans are two levels.
    categories: dict[str, list[str]] = field(default_factory=dict)
    # Names of the columns whose cells hold days since 1970-01-01.
    dates: list[str] = field(default_factory=list)


@storable("view")
@dataclass(frozen=True, eq=False)
class View:
    """`data` has a row for each sample that has this view; `rows` gives their ascending sample positions.

    Dense features are float32 (float64 where float32 would lose a column's differences), with NaN for a
    missing cell and no infinities. Sparse features are finite float32 CSR: counts of terms, items and the
    like. A graph is symmetric, non-negative float32 CSR without self-loops.
    """

    name: str
    kind: Kind
    data: Matrix
    rows: Ints
    columns: Columns | None = None
    # Preparations of this view, kept while it stays loaded.
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def sparse(self) -> bool:
        return sp.issparse(self.data)

    @property
    def feature_names(self) -> list[str]:
        return self.columns.names if self.columns else [str(j) for j in range(self.data.shape[1])]

    def take(self, samples: Ints) -> "View":
        """The rows of the given ascending samples, renumbered from 0. A graph keeps all its columns."""
        own, rows = self._locate(samples)
        contiguous = len(own) > 0 and own[-1] - own[0] == len(own) - 1
        return replace(
            self, data=self.data[own[0] : own[-1] + 1] if contiguous else self.data[own], rows=rows
        )

    def restrict(self, samples: Ints) -> "View":
        """As `take`, but a graph also loses its links to the other samples."""
        taken = self.take(samples)
        return replace(taken, data=taken.data[:, self._locate(samples)[0]]) if self.kind == "graph" else taken

    def cut(self, name: str, columns: Ints) -> "View":
        """A view of some of the columns. They keep their names, or are named by their position here."""
        every, meaning = self.feature_names, self.columns or Columns([])
        names = [every[j] for j in columns]
        categories = {column: meaning.categories[column] for column in names if column in meaning.categories}
        kept = Columns(names, categories, [column for column in names if column in meaning.dates])
        data = self.data[:, columns] if self.sparse else self.data.take(columns, axis=1)
        return replace(self, name=name, data=data, columns=kept)

    def _locate(self, samples: Ints) -> tuple[Ints, Ints]:
        """For the samples that have this view: their rows in `data`, and their places in `samples`."""
        own = np.searchsorted(self.rows, samples.astype(self.rows.dtype, copy=False))
        found = np.flatnonzero(own < len(self.rows))
        found = found[self.rows[own[found]] == samples[found]]
        return own[found], found
