"""Constructs views from one wide table."""

import hashlib

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field

from viewfuse_engine.analysis.reports import MAX_CONSTRUCTED_VIEWS
from viewfuse_engine.datasets.options import TEN_YEARS
from viewfuse_engine.datasets.summary import DatasetSummary
from viewfuse_engine.errors import InputError
from viewfuse_service.context import Creating
from viewfuse_service.routes.datasets import STILL_PROCESSING, Dataset, created
from viewfuse_service.routing import v1_router

router = v1_router("datasets")


class Construction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    view: str | None = Field(None, description="The view to cut up; needed if several hold features.")
    n_views: int | None = Field(None, ge=2, le=MAX_CONSTRUCTED_VIEWS, description="Chosen if left out.")
    name: str | None = Field(None, max_length=200)
    expires_in: int | None = Field(None, ge=1, le=TEN_YEARS, description="Seconds until it is deleted.")


@router.post("/datasets/{dataset_id}/construct-views", status_code=201, responses=STILL_PROCESSING)
async def construct_views(
    context: Creating, response: Response, dataset_id: str, body: Construction | None = None
) -> Dataset:
    """A new dataset in which the related columns of one view are grouped into views of their own."""
    body, source = body or Construction(), await context.succeeded("dataset", dataset_id)
    summary = DatasetSummary.model_validate(source.result["summary"])
    limit = context.backend.settings.max_views
    if len(summary.views) - 1 + (body.n_views or MAX_CONSTRUCTED_VIEWS) > limit:
        message = f"A dataset may have {limit} views. Ask for fewer with n_views."
        raise InputError("too_many_views", message, parameter="n_views")
    spec = {"view": _wide_view(summary, body.view), "n_views": body.n_views}
    data_hash = hashlib.sha256(f"{source.spec.get('data_hash')} {spec}".encode()).hexdigest()
    record = context.new(
        "dataset",
        action="construct",
        queue="ingest",
        spec=spec | {"dataset_id": source.id, "data_hash": data_hash},
        needs=[source.id],
        name=body.name,
        expires_in=body.expires_in,
    )
    return await created(context, response, record, body.model_dump_json())


def _wide_view(summary: DatasetSummary, asked: str | None) -> str:
    names = [view.name for view in summary.views if view.kind == "features"]
    if asked in names or (asked is None and len(names) == 1):
        return asked or names[0]
    message = f"`view` must name one of the views that hold features: {', '.join(names) or 'there are none'}."
    raise InputError("unknown_view", message, parameter="view")
