"""The example dataset."""

from fastapi import Response

from viewfuse_service.context import Creating
from viewfuse_service.routes.datasets import STILL_PROCESSING, Dataset, created
from viewfuse_service.routing import v1_router

router = v1_router("datasets")


@router.post("/datasets/example", status_code=201, responses=STILL_PROCESSING)
async def create_example_dataset(context: Creating, response: Response) -> Dataset:
    """A copy of 1,797 handwritten digits (UCI; Alpaydin and Kaynak) in three views, with reference labels."""
    return await created(context, response, context.new("dataset", action="example", queue="ingest"), "")
