"""Files streamed one at a time, each written once, for data too large for one multipart request."""

from datetime import datetime
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel

from viewfuse_service import inbox
from viewfuse_service.context import Api, Creating, Page
from viewfuse_service.routing import v1_router
from viewfuse_service.schemas import Listing
from viewfuse_store.record import Record

KEPT_SECONDS = 24 * 3600
RAW_BODY = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}

router = v1_router("datasets")


class Upload(BaseModel):
    id: str
    filename: str
    size: int
    sha256: str
    expires_at: datetime

    @classmethod
    def of(cls, record: Record) -> "Upload":
        return cls.model_validate(record.spec | record.times | {"id": record.id})


@router.post("/uploads", status_code=201, openapi_extra={"requestBody": RAW_BODY})
async def create_upload(
    context: Creating, filename: Annotated[str, Query(min_length=1, max_length=255)]
) -> Upload:
    """The body is the file. It is kept for a day, in which /v1/datasets/from-uploads can use it repeatedly."""
    async with inbox.opened(context) as box:
        spec = await box.write(context.request.stream()) | {"filename": filename}
        record = context.new("upload", spec=spec, expires_in=KEPT_SECONDS, **await box.publish())
        return Upload.of(await context.submit([record], f"{spec['sha256']} {filename}"))


@router.get("/uploads")
async def list_uploads(context: Api, paging: Page) -> Listing[Upload]:
    records, cursor = await context.page("upload", paging)
    return Listing(items=[Upload.of(record) for record in records], next_cursor=cursor)


@router.delete("/uploads/{upload_id}")
async def delete_upload(context: Api, upload_id: str) -> Upload:
    return Upload.of(await context.delete("upload", upload_id))
