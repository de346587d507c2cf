"""Jobs: submit, find, cancel, delete."""

from fastapi import Response

from viewfuse_service import admission
from viewfuse_service.context import Api, Creating, Page, Waiting
from viewfuse_service.routing import v1_router
from viewfuse_service.schemas import Job, JobRequest, Listing
from viewfuse_store import presence
from viewfuse_store.record import Status

router = v1_router("jobs")


@router.post("/jobs", status_code=201)
async def create_job(context: Creating, response: Response, body: JobRequest) -> Job:
    dataset = await context.succeeded("dataset", body.dataset_id)
    if body.align_to is not None:
        await context.succeeded("job", body.align_to)
    record = admission.fit_record(context, body, dataset, await presence.alive(context.backend.records.redis))
    record = await context.submit([record], body.model_dump_json())
    response.headers["Location"] = f"/v1/jobs/{record.id}"
    return Job.of(record)


@router.get("/jobs")
async def list_jobs(
    context: Api,
    paging: Page,
    name: str | None = None,
    status: Status | None = None,
    dataset_id: str | None = None,
) -> Listing[Job]:
    """Newest first. With `status`, a page may be short while `next_cursor` still leads to more."""
    records, cursor = await context.page("job", paging, status, name=name, dataset_id=dataset_id)
    return Listing(items=[Job.of(record) for record in records], next_cursor=cursor)


@router.get("/jobs/{job_id}")
async def get_job(context: Waiting, job_id: str) -> Job:
    return Job.of(await context.read("job", job_id))


@router.post("/jobs/{job_id}/cancel")
async def cancel_job(context: Api, job_id: str) -> Job:
    """A job that has already ended stays as it is."""
    return Job.of(await context.cancel("job", job_id))


@router.delete("/jobs/{job_id}")
async def delete_job(context: Api, job_id: str) -> Job:
    """Cancels it if need be, and deletes its results and its model."""
    return Job.of(await context.delete("job", job_id))
