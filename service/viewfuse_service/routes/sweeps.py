"""Sweeps: a grid of ordinary jobs, ranked when they have all ended."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import orjson
import pyarrow.parquet as pq
from fastapi import Query, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from viewfuse_engine.analysis.grid import SweepSpec, candidates
from viewfuse_engine.analysis.reports import CandidateRow, ReferenceScores, SettingRow
from viewfuse_engine.errors import InputError
from viewfuse_service import admission, tables
from viewfuse_service.context import Api, Context, Creating, Page, Waiting
from viewfuse_service.routing import v1_router
from viewfuse_service.schemas import (
    Delivery,
    Id,
    JobRequest,
    Labels,
    Listing,
    Resource,
    RunOptions,
    resource_fields,
)
from viewfuse_service.tables import OTHER_FORMATS, Format
from viewfuse_store import presence
from viewfuse_store.presence import Worker
from viewfuse_store.record import Record, Status

router = v1_router("sweeps")


class SweepRequest(RunOptions, SweepSpec):
    """`timeout_seconds` and `device` apply to each candidate."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "dataset_id": "dataset_...",
                    "methods": ["auto", {"method": "mse", "params": {"gamma": [2, 5]}}],
                    "n_clusters": [4, 5],
                    "seeds": [0, 1],
                }
            ]
        }
    )

    dataset_id: Id
    device: Literal["auto", "cpu", "cuda"] = "auto"


class Consensus(BaseModel):
    job_ids: list[str] = Field(description="The best candidates, from which it was made.")
    n_clusters: int
    sizes: list[int]
    n_noise: int
    reference: ReferenceScores | None


class Sweep(SweepSpec, Resource):
    status: Status
    dataset_id: str
    job_ids: list[str]
    n_candidates: int
    n_finished: int = Field(description="Candidates that have ended, or were refused.")
    n_failed: int | None = Field(None, description="Candidates without a result; the table says why.")
    best_job_id: str | None = None
    consensus: Consensus | None = None
    webhook: Delivery | None

    @classmethod
    def of(cls, record: Record) -> "Sweep":
        entries = record.spec["candidates"]
        job_ids = [entry["job_id"] for entry in entries if "job_id" in entry]
        # Its own record waits in the queue for as long as its jobs run.
        under_way = record.status == "queued" and record.pending < len(job_ids)
        return cls(
            **resource_fields(record),
            **record.spec["grid"],
            **record.result,
            status="running" if under_way else record.status,
            dataset_id=record.spec["dataset_id"],
            job_ids=job_ids,
            n_candidates=len(entries),
            n_finished=len(entries) - record.pending,
            webhook=Delivery.of(record),
        )


class Leaderboard(BaseModel):
    items: list[SettingRow] | list[CandidateRow]


@router.post("/sweeps", status_code=201)
async def create_sweep(context: Creating, response: Response, body: SweepRequest) -> Sweep:
    """All of its jobs are taken, or none. A candidate that cannot take the data is listed with its reason."""
    dataset = await context.succeeded("dataset", body.dataset_id)
    workers = await presence.alive(context.backend.records.redis)
    records = await run_in_threadpool(_records, context, body, dataset, workers)
    record = await context.submit(records, body.model_dump_json())
    response.headers["Location"] = f"/v1/sweeps/{record.id}"
    return Sweep.of(record)


@router.get("/sweeps")
async def list_sweeps(
    context: Api, paging: Page, name: str | None = None, dataset_id: str | None = None
) -> Listing[Sweep]:
    records, cursor = await context.page("sweep", paging, name=name, dataset_id=dataset_id)
    return Listing(items=[Sweep.of(record) for record in records], next_cursor=cursor)


@router.get("/sweeps/{sweep_id}")
async def get_sweep(context: Waiting, sweep_id: str) -> Sweep:
    return Sweep.of(await context.read("sweep", sweep_id))


@router.post("/sweeps/{sweep_id}/cancel")
async def cancel_sweep(context: Api, sweep_id: str) -> Sweep:
    """Cancels its unfinished jobs too. To drop one slow candidate and keep the table, cancel that job."""
    return Sweep.of(await context.cancel("sweep", sweep_id))


@router.delete("/sweeps/{sweep_id}")
async def delete_sweep(context: Api, sweep_id: str) -> Sweep:
    """Deletes its jobs and their models too."""
    return Sweep.of(await context.delete("sweep", sweep_id))


@router.get("/sweeps/{sweep_id}/table", response_model=Leaderboard, responses=OTHER_FORMATS)
async def get_sweep_table(
    context: Waiting,
    sweep_id: str,
    format: Format,
    by: Annotated[
        Literal["setting", "candidate"], Query(description="`setting` sums up the seeds of each.")
    ] = "setting",
) -> Response:
    """Best first, by the label-free score. Reference scores are there if the dataset has reference labels."""
    return await tables.serve(context, await context.succeeded("sweep", sweep_id), f"{by}s", format, _as_rows)


@router.get("/sweeps/{sweep_id}/labels", response_model=Labels, responses=OTHER_FORMATS)
async def get_sweep_labels(context: Waiting, sweep_id: str, format: Format) -> Response:
    """The consensus of the best candidates."""
    sweep = await context.succeeded("sweep", sweep_id)
    return await tables.serve(context, sweep, "labels", format, tables.as_labels)


def _records(
    context: Context, body: SweepRequest, dataset: Record, workers: Sequence[Worker]
) -> list[Record]:
    """The jobs, then the sweep that needs them."""
    shared = body.model_dump(include={"dataset_id", "device", "timeout_seconds"})
    jobs, entries = [], []
    for spec in candidates(body):
        fit = spec.model_dump(mode="json")
        try:
            jobs.append(admission.fit_record(context, JobRequest(**fit, **shared), dataset, workers))
            entries.append({"fit": fit, "job_id": jobs[-1].id})
        except InputError as error:
            if error.code == "unknown_view":
                raise
            entries.append({"fit": fit, "error": str(error)})
    if not jobs:
        message = f"No candidate can take this data. {entries[0]['error']}"
        raise InputError("no_candidate", message, parameter="methods")
    grid = body.model_dump(mode="json", include=set(SweepSpec.model_fields))
    sweep = admission.job_record(
        context,
        body.model_copy(update={"timeout_seconds": None}),
        {"dataset_id": dataset.id, "grid": grid, "candidates": entries},
        kind="sweep",
        action="sweep",
        needs=[dataset.id, *(job.id for job in jobs)],
    )
    return [*(job.model_copy(update={"parent": sweep.id}) for job in jobs), sweep]


def _as_rows(table: pq.ParquetFile) -> dict[str, Any]:
    return {"items": [row | {"params": orjson.loads(row["params"])} for row in table.read().to_pylist()]}
