"""Datasets: uploaded views, joined on their samples."""

from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import BaseModel, ConfigDict, Field

from viewfuse_engine.datasets.options import DatasetOptions, JsonDataset
from viewfuse_engine.datasets.summary import DatasetSummary, ViewSummary
from viewfuse_service import inbox
from viewfuse_service.context import DEFAULT_WAIT_SECONDS, Api, Context, Creating, Page, Waiting
from viewfuse_service.problems import Problem
from viewfuse_service.routing import schema_ref, v1_router
from viewfuse_service.schemas import Id, Listing, Resource, resource_fields
from viewfuse_store.record import Record

router = v1_router("datasets")

FILES_SCHEMA = {
    "type": "object",
    "description": "One file part a view, named by the part; parts called `files` are named by the file.",
    "properties": {
        "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
        "options": {"type": "string", "description": "JSON: see the schema DatasetOptions."},
    },
}
STATUSES = {"queued": "processing", "running": "processing", "succeeded": "ready"}
Like = Annotated[
    Id | None, Query(description="A job's id: read the files as that job's were read, for a bulk predict.")
]


class Dataset(DatasetSummary, Resource):
    status: Literal["processing", "ready", "failed"]
    n_samples: int | None = None  # type: ignore[assignment]
    views: list[ViewSummary] = Field([])
    stored_bytes: int

    @classmethod
    def of(cls, record: Record) -> "Dataset":
        state = {"status": STATUSES.get(record.status, "failed"), "stored_bytes": record.stored_bytes}
        return cls.model_validate(record.result.get("summary", {}) | resource_fields(record) | state)


class UploadedPart(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Id
    name: str = Field("file", max_length=200, description="The view's name; by default the file's.")


class FromUploads(BaseModel):
    model_config = ConfigDict(extra="forbid")

    uploads: list[UploadedPart] = Field(min_length=1, max_length=inbox.MAX_FILES)
    options: DatasetOptions = DatasetOptions()


STILL_PROCESSING: dict[int | str, dict[str, Any]] = {
    202: {"model": Dataset, "description": "Still being read"}
}


def data_body(json_schema: dict[str, Any]) -> dict[str, Any]:
    content = {"multipart/form-data": {"schema": FILES_SCHEMA}, "application/json": {"schema": json_schema}}
    return {"requestBody": {"required": True, "content": content}}


@router.post(
    "/datasets", status_code=201, responses=STILL_PROCESSING, openapi_extra=data_body(schema_ref(JsonDataset))
)
async def create_dataset(context: Creating, response: Response, like: Like = None) -> Dataset:
    """Waits up to 60 s, or as `Prefer` says, for the files to be read."""
    needs = await _fit_to_read_like(context, like)
    async with inbox.opened(context) as box:
        spec = await box.receive_data()
        return await _ingest(context, response, box, spec | {"like": like}, needs, box.size)


@router.post("/datasets/from-uploads", status_code=201, responses=STILL_PROCESSING)
async def create_dataset_from_uploads(
    context: Creating, response: Response, body: FromUploads, like: Like = None
) -> Dataset:
    """For files that were streamed to /v1/uploads."""
    needs = await _fit_to_read_like(context, like)
    parts: list[inbox.StoredFile] = []
    for part in body.uploads:
        parts.append((await context.find("upload", part.id)).spec | {"name": part.name})
        needs.append(part.id)
    async with inbox.opened(context) as box:
        options = await box.write(body.options.model_dump_json(exclude_unset=True).encode())
        spec = {"parts": parts, "options": options, "like": like}
        return await _ingest(context, response, box, spec, needs, sum(file["size"] for file in parts))


@router.get("/datasets")
async def list_datasets(context: Api, paging: Page) -> Listing[Dataset]:
    records, cursor = await context.page("dataset", paging)
    return Listing(items=[Dataset.of(record) for record in records], next_cursor=cursor)


@router.get("/datasets/{dataset_id}")
async def get_dataset(context: Waiting, dataset_id: str) -> Dataset:
    return Dataset.of(await context.read("dataset", dataset_id))


@router.delete("/datasets/{dataset_id}")
async def delete_dataset(context: Api, dataset_id: str) -> Dataset:
    """Refused while an unfinished job needs it. Finished jobs keep their results and can still predict."""
    return Dataset.of(await context.delete("dataset", dataset_id))


async def created(context: Context, response: Response, record: Record, fingerprint: str) -> Dataset:
    """Submit a dataset's record and wait for it. One that fails meanwhile is not kept."""
    record = await context.submit([record], fingerprint, DEFAULT_WAIT_SECONDS)
    if record.error:
        await context.backend.records.delete(record.id)
        raise Problem.from_failure(record.error)
    response.status_code = 201 if record.ended else 202
    response.headers["Location"] = f"/v1/datasets/{record.id}"
    return Dataset.of(record)


async def _fit_to_read_like(context: Context, job_id: str | None) -> list[str]:
    if job_id and (await context.succeeded("job", job_id)).action != "fit":
        raise Problem(422, "invalid_request", "`like` takes the job that made the model.", parameter="like")
    return [job_id] if job_id else []


async def _ingest(
    context: Context, response: Response, box: inbox.Inbox, spec: dict[str, Any], needs: list[str], size: int
) -> Dataset:
    spec["data_hash"] = inbox.data_hash(spec)
    files = await box.publish()
    record = context.new(
        "dataset", action="ingest", queue=inbox.queue_for(size), spec=spec, needs=needs, **files
    )
    return await created(context, response, record, f"{spec['data_hash']} {spec['like']}")
