"""Places new samples with a job's stored model."""

import json
from contextlib import suppress
from typing import Any

import orjson
from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError
from starlette.background import BackgroundTask

from viewfuse_engine.datasets.options import JsonDataset
from viewfuse_engine.datasets.summary import DatasetSummary
from viewfuse_engine.methods import catalogue
from viewfuse_service import admission, inbox, tables
from viewfuse_service.context import MAX_WAIT_SECONDS, Context, Creating
from viewfuse_service.problems import RETRY_SOON, Problem
from viewfuse_service.routes.datasets import data_body
from viewfuse_service.routing import schema_ref, v1_router
from viewfuse_service.schemas import Id, Job, Labels, RunOptions
from viewfuse_service.tables import OTHER_FORMATS, Format, FormatName
from viewfuse_store.record import Record

# A body that only names a dataset is never larger.
MAX_BULK_BYTES = 16_384
# Should this process die before deleting a predict's files, they expire.
LEFT_BEHIND_SECONDS = 3600

router = v1_router("predict")


class BulkPredict(RunOptions):
    dataset_id: Id


class Predicted(Labels):
    warnings: list[str] = Field(
        description="Signs of drift: shifted columns, new categories, changed shares."
    )


@router.post(
    "/jobs/{job_id}/predict",
    response_model=Predicted,
    responses={**OTHER_FORMATS, 201: {"model": Job, "description": "The job that places a stored dataset"}},
    openapi_extra=data_body({"anyOf": [schema_ref(JsonDataset), schema_ref(BulkPredict)]}),
)
async def predict(context: Creating, job_id: str, format: Format) -> Response:
    """Send samples as for a dataset and get their labels, or send a `dataset_id` and get a job."""
    job = await context.succeeded("job", job_id)
    if job.action != "fit":
        raise Problem(
            422, "cannot_predict", f"This job has no model. Use {job.spec['model_job_id']}, which made it."
        )
    if not catalogue.find(method := job.spec["fit"]["method"]).capabilities.predict:
        raise Problem(422, "cannot_predict", f"{method} cannot place new samples. The method auto can.")
    if bulk := await _bulk_request(context):
        return await _as_job(context, job, bulk)
    return await _at_once(context, job, format)


async def _bulk_request(context: Context) -> BulkPredict | None:
    headers = context.request.headers
    if (
        "json" not in headers.get("content-type", "")
        or not 0 < int(headers.get("content-length", 0)) < MAX_BULK_BYTES
    ):
        return None
    body: Any = None
    with suppress(orjson.JSONDecodeError):
        body = orjson.loads(await context.request.body())
    if not isinstance(body, dict) or "dataset_id" not in body:
        return None
    try:
        return BulkPredict.model_validate(body)
    except ValidationError as error:
        raise RequestValidationError(
            [item | {"loc": ("body", *item["loc"])} for item in error.errors()]
        ) from None


async def _as_job(context: Context, job: Record, request: BulkPredict) -> Response:
    dataset = await context.succeeded("dataset", request.dataset_id)
    n_values = sum(view.n_values for view in DatasetSummary.model_validate(dataset.result["summary"]).views)
    spec = {
        "dataset_id": dataset.id,
        "model_job_id": job.id,
        "fit": job.spec["fit"],
        "device": "cpu",
        "n_values": n_values,
    }
    record = admission.job_record(context, request, spec, action="predict", needs=[dataset.id, job.id])
    record = await context.submit([record], request.model_dump_json())
    return Response(
        Job.of(record).model_dump_json(), 201, {"Location": f"/v1/jobs/{record.id}"}, "application/json"
    )


async def _at_once(context: Context, job: Record, format: FormatName) -> Response:
    async with inbox.opened(context, counts_as_stored=False) as box:
        spec = await box.receive_data() | {"model_job_id": job.id}
        files = await box.publish(durable=False)
        run = {"action": "predict", "queue": inbox.queue_for(box.size), "expires_in": LEFT_BEHIND_SECONDS}
        task = context.new("task", spec=spec, needs=[job.id], **run, **files)
        task = await context.submit([task], default_wait=MAX_WAIT_SECONDS)
    if task.status != "succeeded":
        await context.backend.records.delete(task.id)
        if task.error:
            raise Problem.from_failure(task.error)
        detail = (
            "No worker finished this in time. Try again, or upload a dataset and predict by `dataset_id`."
        )
        raise Problem(503, "predict_timeout", detail, RETRY_SOON)
    warnings = {"warnings": task.result["warnings"]}
    response = await tables.serve(
        context, task, "labels", format, lambda table: tables.as_labels(table) | warnings
    )
    if format != "json" and task.result["warnings"]:
        # A table has no place for them. JSON's escapes keep users' text harmless in a header.
        response.headers["Viewfuse-Warnings"] = json.dumps(
            [text[:200] for text in task.result["warnings"][:5]]
        )
    response.background = BackgroundTask(context.backend.records.delete, task.id)
    return response
