"""What users are told of a dataset, and all that is known of it when a job is submitted."""

from pydantic import BaseModel, Field

from viewfuse_engine.datasets.view import Kind


class ViewSummary(BaseModel):
    name: str
    kind: Kind
    n_features: int
    n_present: int = Field(description="How many samples have this view.")
    n_values: int = Field(description="Stored cells: all of a dense view, the non-zeros of a sparse one.")
    sparse: bool


class DatasetSummary(BaseModel):
    n_samples: int
    views: list[ViewSummary]
    n_reference_classes: int | None = None
    warnings: list[str] = []
