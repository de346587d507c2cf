"""What a job found."""

from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import BaseModel, Field

from viewfuse_engine.analysis.reports import Scores
from viewfuse_engine.methods import catalogue
from viewfuse_engine.methods.declaration import WeightsKind
from viewfuse_service import admission, tables
from viewfuse_service.context import Context, Waiting
from viewfuse_service.problems import Problem
from viewfuse_service.routing import v1_router
from viewfuse_service.schemas import Labels, Listing
from viewfuse_service.tables import OTHER_FORMATS, Format
from viewfuse_store.record import Record

router = v1_router("results")


class ViewWeights(BaseModel):
    kind: WeightsKind
    weights: dict[str, float] = Field(description="Shares by view, summing to 1.")
    meaning: str


class Convergence(BaseModel):
    name: str | None = Field(None, description="Null where the method has no objective.")
    values: list[float | None] = []
    direction: Literal["decreasing", "increasing"] | None = None
    monotone: bool | None = None
    converged: bool | None = None
    series: dict[str, list[float | None]] = {}

    @classmethod
    def of(cls, job: Record, curve: dict[str, Any] | None) -> "Convergence":
        kind = catalogue.find(job.spec["fit"]["method"]).capabilities.curve if job.action == "fit" else None
        return cls.model_validate(kind.model_dump() | {"converged": False} | (curve or {})) if kind else cls()


class Metrics(Scores):
    """Only those that were measured are present. The last four need reference labels."""

    accuracy: float | None = None
    nmi: float | None = None
    ari: float | None = None
    purity: float | None = None


class Result(BaseModel):
    method: str
    n_clusters: int
    sizes: list[int]
    n_noise: int
    metrics: Metrics
    params: dict[str, Any] = Field(description="As really used.")
    seed: int
    preparation: dict[str, str] = Field(description="What was done to each view.")
    data_hash: str | None = Field(description="SHA-256 over the uploaded files and their options.")
    timings: dict[str, float] = Field(description="In seconds.")
    device: str
    versions: dict[str, str]
    warnings: list[str]


class Embedding(BaseModel):
    ids: list[str]
    embedding: list[list[float]]


class Output(BaseModel):
    name: str
    columns: list[str]
    n_rows: int


@router.get("/jobs/{job_id}/labels", response_model=Labels, responses=OTHER_FORMATS)
async def get_labels(
    context: Waiting,
    job_id: str,
    format: Format,
    view: Annotated[
        str | None, Query(description="This view's own labels, from a method with `view_labels`.")
    ] = None,
) -> Response:
    job = await context.succeeded("job", job_id)
    name = "labels" if view is None else f"labels.{_labelled_position(job, view)}"
    return await tables.serve(context, job, name, format, tables.as_labels)


def _labelled_position(job: Record, view: str) -> int:
    if not (views := job.result.get("labelled_views")):
        raise Problem(422, "no_view_labels", "This job has one partition for all views. Leave `view` out.")
    if view not in views:
        raise Problem(422, "unknown_view", f"This job labelled no view '{view}'. It has: {', '.join(views)}.")
    return views.index(view)


@router.get("/jobs/{job_id}/weights")
async def get_weights(context: Waiting, job_id: str) -> ViewWeights:
    document = await context.document(await context.succeeded("job", job_id), "result")
    return ViewWeights.model_validate(document["weights"])


@router.get("/jobs/{job_id}/convergence")
async def get_convergence(context: Waiting, job_id: str) -> Convergence:
    """While the job runs, the curve of its current restart; afterwards, that of the restart it kept."""
    job = await context.read("job", job_id)
    return await convergence(context, job if not job.ended else await context.succeeded("job", job_id))


@router.get("/jobs/{job_id}/result", response_model_exclude_unset=True)
async def get_result(context: Waiting, job_id: str, scores: bool = True) -> Result:
    """A worker measures the label-free scores on first request. With `scores=false` they are left out."""
    job = await context.succeeded("job", job_id)
    report = (await context.document(job, "result"))["result"]
    if scores:
        try:
            task = await context.derived(job, "score", admission.light_queue(job))
            report["metrics"] |= await context.document(task, "report")
        except Problem as problem:
            report["warnings"].append(f"The label-free scores are missing. {problem.detail}")
    result = Result.model_validate(report)
    assert job.started_ms and job.finished_ms
    result.timings["queued"] = (job.started_ms - job.created_ms) / 1000
    result.timings["run"] = (job.finished_ms - job.started_ms) / 1000
    return result


@router.get("/jobs/{job_id}/embedding", response_model=Embedding, responses=OTHER_FORMATS)
async def get_embedding(context: Waiting, job_id: str, format: Format) -> Response:
    job = await context.succeeded("job", job_id)
    method = catalogue.find(job.spec["fit"]["method"])
    if job.action != "fit" or not method.capabilities.embedding:
        raise Problem(
            404, "no_embedding", "This job has no embedding. A method's capabilities say if it gives one."
        )
    holder = (
        job
        if job.result["has_embedding"]
        else await context.derived(job, "embed", admission.light_queue(job))
    )
    return await tables.serve(context, holder, "embedding", format, tables.as_embedding)


@router.get("/jobs/{job_id}/outputs")
async def list_outputs(context: Waiting, job_id: str) -> Listing[Output]:
    """The method's own tables."""
    document = await context.document(await context.succeeded("job", job_id), "result")
    return Listing(items=[Output.model_validate(output) for output in document["outputs"]])


@router.get("/jobs/{job_id}/outputs/{name}", response_model=dict[str, list[Any]], responses=OTHER_FORMATS)
async def get_output(context: Waiting, job_id: str, name: str, format: Format) -> Response:
    """As JSON, each column's values by its name."""
    job = await context.succeeded("job", job_id)
    names = [output["name"] for output in (await context.document(job, "result"))["outputs"]]
    if name not in names:
        raise Problem(
            404, "not_found", f"There is no output '{name}'. This job has: {', '.join(names) or 'none'}."
        )
    return await tables.serve(context, job, f"output.{name}", format)


async def convergence(context: Context, job: Record) -> Convergence:
    source = await context.document(job, "result") if job.status == "succeeded" else job.progress or {}
    return Convergence.of(job, source.get("curve"))
