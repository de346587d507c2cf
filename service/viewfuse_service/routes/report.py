"""A job's report. Workers make its costly parts on first request, and those are kept."""

import asyncio
from contextlib import closing
from typing import Annotated, Any, Literal

import pyarrow.parquet as pq
from fastapi import Query, Response
from starlette.concurrency import run_in_threadpool

from viewfuse_engine.analysis.reports import Explanation
from viewfuse_service import admission
from viewfuse_service.context import Context, Waiting
from viewfuse_service.problems import Problem
from viewfuse_service.report import Report, SampleMap, profiles
from viewfuse_service.routes.results import Convergence, get_result
from viewfuse_service.routing import v1_router
from viewfuse_service.web import report_page
from viewfuse_store.record import Record

router = v1_router("results")


@router.get("/jobs/{job_id}/report", response_model=Report, responses={200: {"content": {"text/html": {}}}})
async def get_report(
    context: Waiting,
    job_id: str,
    format: Annotated[
        Literal["html", "json"], Query(description="`json` gives what the page shows.")
    ] = "html",
) -> Response:
    """One self-contained HTML file. A part that cannot be made is left out, with the reason. A 409 means: ask again."""
    report = await _report(context, await context.succeeded("job", job_id))
    if format == "json":
        return Response(report.model_dump_json(), media_type="application/json")
    return await run_in_threadpool(report_page.response, report)


async def _report(context: Context, job: Record) -> Report:
    drawn, explained = await asyncio.gather(_part(context, job, "map"), _part(context, job, "explain"))
    parts = {"map": drawn, "profiles": explained}
    result, found = await get_result(context, job.id), await context.document(job, "result")
    dataset = await context.backend.records.get(job.spec["dataset_id"])
    has_k_scores = any(output["name"] == "k_scores" for output in found["outputs"])
    return Report(
        job_id=job.id,
        name=job.name,
        finished_at=job.times["finished_at"],
        dataset_id=job.spec["dataset_id"],
        dataset_name=dataset.name if dataset else None,
        model_job_id=job.spec.get("model_job_id"),
        request=_request(job),
        result=result,
        weights=found["weights"],
        convergence=Convergence.of(job, found["curve"]),
        k_scores=await run_in_threadpool(_k_scores, context, job) if has_k_scores else None,
        map=None if isinstance(drawn, Problem) else SampleMap.model_validate(drawn),
        profiles=None if isinstance(explained, Problem) else profiles(Explanation.model_validate(explained)),
        warnings=[*(dataset.result["summary"]["warnings"] if dataset else []), *result.warnings],
        missing={name: part.detail for name, part in parts.items() if isinstance(part, Problem)},
    )


async def _part(context: Context, job: Record, action: str) -> dict[str, Any] | Problem:
    try:
        task = await context.derived(job, action, admission.light_queue(job))
    except Problem as problem:
        if problem.code == "not_ready":
            raise
        return problem
    return await context.document(task, "report")


def _request(job: Record) -> dict[str, Any]:
    options = {name: job.spec.get(name) for name in ("device", "align_to")}
    fields = job.spec["fit"] | options if job.action == "fit" else {}
    given = {name: value for name, value in fields.items() if value not in (None, {})}
    return {"dataset_id": job.spec["dataset_id"], **given}


def _k_scores(context: Context, job: Record) -> dict[str, list[Any]]:
    with closing(context.backend.files.open(job.folder, "output.k_scores.parquet")) as file:
        return pq.ParquetFile(file, pre_buffer=False).read(use_threads=False).to_pydict()
