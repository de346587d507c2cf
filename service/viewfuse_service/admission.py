"""Turns a job request into its record, refusing whatever is already known to fail."""

from collections.abc import Sequence
from typing import Any

from viewfuse_engine.datasets.summary import DatasetSummary
from viewfuse_engine.errors import InputError
from viewfuse_engine.spec import FitSpec, plan
from viewfuse_service import devices, webhooks
from viewfuse_service.context import Context
from viewfuse_service.schemas import JobRequest, RunOptions
from viewfuse_store.presence import Worker
from viewfuse_store.record import Kind, Queue, Record

# With less data than this, a worker makes a job's profiles and scores in well under a second.
QUICK_VALUES = 200_000


def fit_record(context: Context, request: JobRequest, dataset: Record, workers: Sequence[Worker]) -> Record:
    """With no worker alive a job that needs no torch is still taken: it waits for one to come back."""
    fit = request.model_dump(mode="json", include=set(FitSpec.model_fields))
    limits = [worker.job_memory for worker in workers if worker.queue in ("cpu", "gpu")]
    summary = DatasetSummary.model_validate(dataset.result["summary"])
    planned = plan(
        FitSpec.model_validate(fit), summary, max(limits, default=context.backend.settings.job_memory)
    )
    spec = {
        "dataset_id": dataset.id,
        "fit": fit,
        "device": request.device,
        "align_to": request.align_to,
        "memory_bytes": planned.memory_bytes,
    }
    spec["n_values"] = sum(view.n_values for view in summary.views)
    needs = [dataset.id, request.align_to] if request.align_to else [dataset.id]
    large = summary.n_samples >= context.backend.settings.gpu_min_samples
    queue = devices.queue_for(planned, request.device, large, workers)
    return job_record(
        context,
        request,
        spec,
        action="fit",
        queue=queue,
        needs=needs,
        needs_torch=devices.needs_torch(planned),
    )


def job_record(
    context: Context, options: RunOptions, spec: dict[str, Any], kind: Kind = "job", **fields: Any
) -> Record:
    if options.webhook and not webhooks.allowed(options.webhook.url, context.backend.settings):
        message = "The webhook's URL is not on the operator's allow-list, VIEWFUSE_WEBHOOK_ALLOW."
        raise InputError("webhook_not_allowed", message, parameter="webhook.url")
    named = {} if options.name is None else {"name": options.name}
    common = options.model_dump(mode="json", include=set(RunOptions.model_fields))
    return context.new(
        kind, spec=spec, filters=named | {"dataset_id": spec["dataset_id"]}, **common, **fields
    )


def light_queue(job: Record) -> Queue:
    """Where a pass over a job's data runs without waiting for fits, or keeping a predict waiting."""
    return "quick" if job.spec["n_values"] <= QUICK_VALUES else "ingest"
