"""A job's progress as server-sent events."""

import math
from collections.abc import AsyncIterable
from contextlib import aclosing
from typing import Annotated

from fastapi import Depends, Header
from fastapi.sse import EventSourceResponse, ServerSentEvent

from viewfuse_service.context import Api
from viewfuse_service.routes.results import Convergence, convergence
from viewfuse_service.routing import v1_router
from viewfuse_service.schemas import Job
from viewfuse_store.record import Record

router = v1_router("jobs")


class JobEvent(Job):
    convergence: Convergence


async def _job(context: Api, job_id: str) -> Record:
    """A dependency, because an error raised inside the stream would come as an empty 200."""
    return await context.find("job", job_id)


@router.get("/jobs/{job_id}/events", response_class=EventSourceResponse)
async def get_events(
    context: Api, job: Annotated[Record, Depends(_job)], last_event_id: Annotated[int, Header()] = -1
) -> AsyncIterable[ServerSentEvent]:
    """Each event is named for the job's status, and holds the job with its `convergence` so far.

    So a client that reconnects with `Last-Event-ID` has missed nothing. The stream ends with the job.
    """
    async with aclosing(context.backend.watcher.states(job.id, math.inf)) as states:
        async for record in states:
            if record and record.version > last_event_id:
                last_event_id = record.version
                data = JobEvent(**dict(Job.of(record)), convergence=await convergence(context, record))
                yield ServerSentEvent(data=data, event=record.status, id=str(record.version))
