"""What a worker works out about a job on first request: profiles, stability and comparison."""

from typing import Annotated

from fastapi import Query

from viewfuse_engine.analysis.reports import Comparison, Explanation, Stability
from viewfuse_service import admission
from viewfuse_service.context import Context, Waiting
from viewfuse_service.problems import Problem
from viewfuse_service.routing import v1_router
from viewfuse_store.record import Record

MAX_RESAMPLES = 50
# A comparison runs two fits for each view.
MAX_COMPARED_VIEWS = 50

router = v1_router("results")


@router.get("/jobs/{job_id}/clusters")
async def get_clusters(context: Waiting, job_id: str) -> Explanation:
    """What sets each cluster apart, which views support it, and the samples on which the views disagree."""
    job = await context.succeeded("job", job_id)
    task = await context.derived(job, "explain", admission.light_queue(job))
    return Explanation.model_validate(await context.document(task, "report"))


@router.get("/jobs/{job_id}/stability")
async def get_stability(
    context: Waiting, job_id: str, resamples: Annotated[int, Query(ge=2, le=MAX_RESAMPLES)] = 10
) -> Stability:
    """Whether each cluster comes back in refits on 80% of the samples. A 409 means: ask again."""
    job = await _fit(context, job_id)
    task = await context.derived(job, "stability", job.queue, f"stability-{resamples}", resamples=resamples)
    return Stability.model_validate(await context.document(task, "report"))


@router.get("/jobs/{job_id}/comparison")
async def get_comparison(context: Waiting, job_id: str) -> Comparison:
    """The job beside each view alone, each view left out, and concatenation. A 409 means: ask again."""
    job = await _fit(context, job_id)
    if not 2 <= (count := len(job.result["views"])) <= MAX_COMPARED_VIEWS:
        detail = f"A comparison needs from 2 to {MAX_COMPARED_VIEWS} views, and this job used {count}."
        raise Problem(422, "cannot_compare", detail)
    task = await context.derived(job, "compare", job.queue)
    return Comparison.model_validate(await context.document(task, "report"))


async def _fit(context: Context, job_id: str) -> Record:
    job = await context.succeeded("job", job_id)
    if job.action != "fit":
        detail = (
            f"This job only placed samples. Ask this of {job.spec['model_job_id']}, which made the model."
        )
        raise Problem(422, "not_a_fit", detail)
    if job.result["used_relations"]:
        detail = (
            "This needs refits on some of the samples or views, which would cut the links or the main graph that "
            "the job rests on. Compare jobs with other seeds or `views` instead."
        )
        raise Problem(422, "cannot_refit", detail)
    return job
