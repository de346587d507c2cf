"""What a route can do with records, on behalf of the caller."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request
from starlette.concurrency import run_in_threadpool

from viewfuse_service.backend import Backend
from viewfuse_service.gate import Caller
from viewfuse_service.problems import RETRY_SOON, Problem
from viewfuse_store.files import read_document
from viewfuse_store.record import Kind, Queue, Record, Status, new_id
from viewfuse_store.records import Idempotency, Refused

MAX_WAIT_SECONDS = 600
DEFAULT_WAIT_SECONDS = 60


@dataclass(frozen=True)
class Paging:
    cursor: int | None
    limit: int


@dataclass(frozen=True)
class Context:
    backend: Backend
    caller: Caller
    request: Request
    # From `Prefer: wait`.
    wait: float | None = None
    idempotency_key: str | None = None

    def new(self, kind: Kind, **fields: Any) -> Record:
        given = {"id": new_id(kind), "owner": self.caller.owner, "request_id": self.request.state.request_id}
        return Record(kind=kind, **given | fields)

    async def find(self, kind: Kind, record_id: str) -> Record:
        """Another owner's record is not found, so that its existence stays private."""
        record = await self.backend.records.get(record_id)
        if record and record.kind == kind and (self.caller.admin or record.owner == self.caller.owner):
            return record
        raise _not_found(kind, record_id)

    async def read(self, kind: Kind, record_id: str, default_wait: float = 0) -> Record:
        """As `find`, after waiting for it to end for as long as the caller prefers."""
        record = await self.find(kind, record_id)
        return record if record.ended else await self._awaited(record, default_wait)

    async def succeeded(self, kind: Kind, record_id: str) -> Record:
        record = await self.read(kind, record_id)
        if not record.ended:
            detail = f"The {kind} {record_id} is not finished. Wait for it with the header Prefer: wait=60."
            raise Problem(409, "not_ready", detail, RETRY_SOON)
        if record.status != "succeeded":
            cause = f"failed: {record.error['detail']}" if record.error else "was cancelled."
            raise Problem(409, f"{kind}_{record.status}", f"The {kind} {record_id} {cause}")
        return record

    async def page(
        self, kind: Kind, paging: Paging, status: Status | None = None, **filters: str | None
    ) -> tuple[list[Record], str | None]:
        owner = None if self.caller.admin else self.caller.owner
        given = {field: value for field, value in filters.items() if value is not None}
        records, before = await self.backend.records.page(
            kind, owner, paging.limit, paging.cursor, status, **given
        )
        return records, None if before is None else str(before)

    async def submit(
        self, records: Sequence[Record], fingerprint: str = "", default_wait: float = 0
    ) -> Record:
        """Add all or none, and give the last, or the one that an earlier request with this key created.

        `fingerprint` stands for the request's body.
        """
        main, idempotency = records[-1], None
        if self.idempotency_key and main.kind != "task":
            idempotency = Idempotency(self.idempotency_key, f"{self.request.url.path} {fingerprint}")
        try:
            record_id = await self.backend.records.submit(records, idempotency)
        except Refused as refusal:
            raise self.explain(refusal) from None
        queues = [record.queue for record in records if record.action]
        for queue in set(queues):
            self.backend.wake(queue, queues.count(queue))
        return await self._awaited(main.model_copy(update={"id": record_id}), default_wait)

    async def cancel(self, kind: Kind, record_id: str) -> Record:
        await self.backend.records.cancel((await self.find(kind, record_id)).id)
        return await self.find(kind, record_id)

    async def delete(self, kind: Kind, record_id: str) -> Record:
        """Gives the record as it last was."""
        record = await self.find(kind, record_id)
        if user := await self.backend.records.delete(record.id):
            detail = f"The {kind} is in use by {user}, which is not finished. Wait for that, or cancel it."
            raise Problem(409, "in_use", detail)
        return record if record.ended else record.model_copy(update={"status": "cancelled", "progress": None})

    async def derived(self, job: Record, action: str, queue: Queue, name: str = "", **spec: Any) -> Record:
        """What a worker makes from a job and its dataset on first request; it is kept with the job.

        `name` tells apart what one action makes with different `spec`s.
        """
        task_id = f"{job.id}.{name or action}"
        task = await self.backend.records.get(task_id)
        if task and task.status in ("failed", "cancelled"):
            await self.backend.records.delete(task_id)
        elif task and task.ended:
            return task
        sources = {"job_id": job.id, "dataset_id": job.spec["dataset_id"]}
        if not await self.backend.records.get(sources["dataset_id"]):
            raise Problem(
                410, "dataset_deleted", "This is made from the job's dataset, which has been deleted."
            )
        place = {"id": task_id, "owner": job.owner, "parent": job.id, "needs": list(sources.values())}
        # A task on the job's own queue refits it.
        runs = {"action": action, "queue": queue, "needs_torch": job.needs_torch and queue == job.queue}
        task = self.new("task", spec=spec | sources, **runs, **place)
        task = await self.submit([task], default_wait=DEFAULT_WAIT_SECONDS)
        if task.error:
            raise Problem.from_failure(task.error)
        if task.status != "succeeded":
            raise Problem(409, "not_ready", "A worker is still making this. Ask again.", RETRY_SOON)
        return task

    async def document(self, record: Record, name: str) -> dict[str, Any]:
        return await run_in_threadpool(read_document, self.backend.files, record.folder, name)

    def explain(self, refusal: Refused) -> Problem:
        settings = self.backend.settings
        match refusal.code:
            case "not_found":
                return _not_found(refusal.record_id.partition("_")[0], refusal.record_id)
            case "idempotency_conflict":
                detail = (
                    f"This Idempotency-Key was used for a different request, which made {refusal.record_id}."
                )
                return Problem(409, refusal.code, detail)
            case "too_many_queued":
                detail = f"An owner may have {settings.max_queued:,} unfinished jobs. Wait for some, or cancel them."
                return Problem(429, refusal.code, detail, {"Retry-After": "30"})
            case "storage_quota":
                detail = f"An owner may store {settings.max_stored_bytes:,} bytes. Delete datasets, jobs or uploads."
                return Problem(429, refusal.code, detail)
        return Problem(408, refusal.code, "The upload stalled for too long and was dropped. Send it again.")

    async def _awaited(self, record: Record, default_wait: float) -> Record:
        seconds = default_wait if self.wait is None else self.wait
        if latest := await self.backend.watcher.ending(record.id, seconds):
            return latest
        raise _not_found(record.kind, record.id)


def _not_found(kind: str, record_id: str) -> Problem:
    return Problem(404, "not_found", f"There is no {kind} '{record_id}'.")


async def _context(request: Request) -> Context:
    return Context(request.state.backend, request.state.caller, request)


async def _waiting(
    request: Request,
    prefer: Annotated[
        str, Header(description="`wait=N` holds the reply until it is finished, up to 600 s.")
    ] = "",
) -> Context:
    asked = re.search(r"(?:^|[,;])\s*wait\s*(?:=\s*\"?([0-9]+)\"?\s*)?(?:$|[,;])", prefer, re.IGNORECASE)
    wait = min(float(asked[1] or DEFAULT_WAIT_SECONDS), MAX_WAIT_SECONDS) if asked else None
    return replace(await _context(request), wait=wait)


async def _creating(
    context: Annotated[Context, Depends(_waiting)],
    idempotency_key: Annotated[
        str,
        Header(max_length=255, description="For 24 hours, a repeat gives what the first request created."),
    ] = "",
) -> Context:
    return replace(context, idempotency_key=idempotency_key or None)


async def _paging(
    cursor: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,15}$", description="A page's `next_cursor`.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Paging:
    return Paging(int(cursor) if cursor else None, limit)


Api = Annotated[Context, Depends(_context)]
Waiting = Annotated[Context, Depends(_waiting)]
Creating = Annotated[Context, Depends(_creating)]
Page = Annotated[Paging, Depends(_paging)]
