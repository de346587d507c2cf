"""What users are told of a dataset, and all that is known of it when a job is submitted."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, Field

from viewfuse_engine.datasets.options import ColumnType
from viewfuse_engine.datasets.view import Kind, View

MAX_LISTED_COLUMNS = 500


class ColumnSummary(BaseModel):
    name: str
    type: ColumnType
    n_missing: int = 0
    n_levels: int | None = Field(None, description="How many values a category has.")


class Dropped(BaseModel):
    file: str
    column: str | None = Field(None, description="Null where the whole file, sheet or variable was left out.")
    reason: str


class ViewSummary(BaseModel):
    name: str
    kind: Kind
    n_features: int
    n_present: int = Field(description="How many samples have this view.")
    n_values: int = Field(description="Stored cells: all of a dense view, the non-zeros of a sparse one.")
    sparse: bool
    coverage: float = Field(1.0, description="The share of samples that have this view.")
    file: str | None = None
    id_column: str | None = None
    read_as: list[str] = Field([], description="How the file was read.")
    columns: list[ColumnSummary] = Field([], description=f"A table's first {MAX_LISTED_COLUMNS} columns.")

    @classmethod
    def of(cls, view: View, **details: Any) -> Self:
        size = {"n_features": view.data.shape[1], "n_present": len(view.rows), "n_values": view.data.size}
        return cls(name=view.name, kind=view.kind, sparse=view.sparse, **size, **details)


class DatasetSummary(BaseModel):
    n_samples: int
    views: list[ViewSummary]
    n_reference_classes: int | None = None
    unmapped: bool = Field(
        False, description="Whether the views have samples of their own, with ids `view:id`."
    )
    n_links: int = Field(0, description="Links between samples of different views.")
    has_main_graph: bool = False
    warnings: list[str] = []
    described_columns: list[ColumnSummary] = Field([], description="Profiled per cluster but never fitted.")
    dropped: list[Dropped] = Field([], description=f"What is in no view, up to {MAX_LISTED_COLUMNS} items.")


def summarise(views: Sequence[View], n: int) -> DatasetSummary:
    """Enough to plan a fit of views that came from no upload."""
    return DatasetSummary(n_samples=n, views=[ViewSummary.of(view) for view in views])
