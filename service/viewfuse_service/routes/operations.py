"""Health, workers and metrics."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from viewfuse_service import metrics
from viewfuse_service.context import Api
from viewfuse_service.problems import RETRY_SOON, Problem
from viewfuse_service.schemas import Listing
from viewfuse_store import presence
from viewfuse_store.presence import Worker

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def health() -> dict[str, str]:
    return {"status": "alive"}


@router.get("/readyz")
async def readiness(request: Request) -> dict[str, str]:
    """Whether Redis answers, and the queues cpu, ingest and quick each have a warm worker."""
    served = {worker.queue for worker in await presence.alive(request.state.backend.records.redis)}
    if missing := sorted({"cpu", "ingest", "quick"} - served):
        raise Problem(
            503, "no_worker", f"No worker is ready for the queues: {', '.join(missing)}.", RETRY_SOON
        )
    return {"status": "ready"}


@router.get("/v1/workers")
async def list_workers(context: Api) -> Listing[Worker]:
    return Listing(items=await presence.alive(context.backend.records.redis))


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(context: Api) -> str:
    """In Prometheus's text format. They cover the whole service, whichever API process answers."""
    return await metrics.render(context.backend.records)
