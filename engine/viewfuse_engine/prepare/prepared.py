"""A view together with the fitted transform that makes it ready for a method."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

import scipy.sparse as sp

from viewfuse_engine.arrays import Ints, Matrix
from viewfuse_engine.datasets.view import Kind, View

RecipeName = Literal["embedded", "unit-variance", "z-scores", "non-negative", "counts", "graph", "none"]


class Transform(Protocol):
    """A `storable` dataclass. Its output for a row depends on that row alone, and is finite float32."""

    @property
    def description(self) -> str:
        """What it does, in a few plain words for the job's result."""

    @property
    def warnings(self) -> list[str]:
        """What the user should know of how this view was treated."""

    def apply(self, data: Matrix) -> Matrix: ...

    def feature_names(self, view: View) -> list[str]:
        """A name for each output column."""


@dataclass(frozen=True, eq=False)
class Prepared:
    """Transformed on first use of `data`, so a method can work through a large view a piece at a time."""

    view: View
    transform: Transform
    # For what several fits of this view can share, such as its neighbours. It must not depend on their seeds.
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def name(self) -> str:
        return self.view.name

    @property
    def kind(self) -> Kind:
        return self.view.kind

    @property
    def rows(self) -> Ints:
        return self.view.rows

    @cached_property
    def data(self) -> Matrix:
        """Shared between fits: never write to it."""
        return self.transform.apply(self.view.data)

    @property
    def is_adjacency(self) -> bool:
        """Whether `data` holds a graph's links, and not features or coordinates made from the links."""
        return self.kind == "graph" and sp.issparse(self.data)

    def take(self, samples: Ints) -> "Prepared":
        return Prepared(self.view.take(samples), self.transform)
