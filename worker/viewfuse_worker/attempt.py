"""Sees one claimed record through: renews its lease, enforces its limits and commits its outcome."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from redis import RedisError

from viewfuse_store.record import Record
from viewfuse_store.records import Records
from viewfuse_worker.runner_process import RunnerGone, RunnerProcess

WATCH_SECONDS = 0.1
RENEW_SECONDS = 0.25

T = TypeVar("T")
# What the runner sent last, or what stands in for it: `succeeded`, `failed`, `lost` or `stopped`.
Outcome = dict[str, Any]

log = logging.getLogger("viewfuse.worker")


class Attempt:
    def __init__(
        self,
        record: Record,
        records: Records,
        runner: RunnerProcess,
        cores: int,
        job_memory: int,
        stopping: Callable[[], bool],
    ) -> None:
        self._record = record
        self._records = records
        self._runner = runner
        self._cores = cores
        self._job_memory = job_memory
        self._stopping = stopping
        self._progress: dict[str, Any] | None = None
        self._lost_lease = False

    async def run(self, running: int) -> None:
        started = time.monotonic()
        needs = await self._insist(lambda: self._records.get_many(self._record.needs))
        self._runner.send(
            type="task",
            record=self._record.model_dump(),
            needs=[need.model_dump() for need in needs],
            threads=self._share(running),
            job_memory=self._job_memory,
        )
        renewing = asyncio.create_task(self._renew(running))
        try:
            outcome = await self._watch(started)
        finally:
            renewing.cancel()
        await self._insist(lambda: self._commit(outcome))
        fields = {
            f"{self._record.kind}_id": self._record.id,
            "request_id": self._record.request_id,
            "action": self._record.action,
            "attempt": self._record.attempts,
            "seconds": round(time.monotonic() - started, 3),
        }
        log.info("attempt %s", outcome["type"], extra={"fields": fields})

    def _share(self, running: int) -> int:
        return max(1, self._cores // running)

    async def _renew(self, running: int) -> None:
        """Apart from `_watch`, so that the work goes on, and its limits hold, while Redis is away."""
        while not self._lost_lease:
            await asyncio.sleep(RENEW_SECONDS)
            progress, self._progress = self._progress, None
            with suppress(RedisError):
                now_running = await self._records.renew(self._record, progress)
                self._lost_lease = now_running == 0
                if now_running not in (0, running):
                    running = now_running
                    self._runner.send(type="threads", threads=self._share(running))

    async def _watch(self, started: float) -> Outcome:
        while True:
            try:
                message = await self._runner.receive(WATCH_SECONDS)
            except RunnerGone:
                return {"type": "lost"}
            if message and message["type"] != "progress":
                return message
            if message:
                self._progress = message["progress"]
            if self._stopping():
                await self._runner.kill()
                return {"type": "stopped"}
            if (used := self._runner.memory()) > self._job_memory:
                await self._runner.kill()
                return _failure("memory_limit", self._over_memory(used))
            if self._lost_lease:
                await self._runner.interrupt()
                return {"type": "stopped"}
            if (limit := self._record.timeout_seconds) and time.monotonic() - started > limit:
                await self._runner.interrupt()
                return _failure("timeout", f"It ran past its timeout_seconds of {limit:g}.")

    def _over_memory(self, used: int) -> str:
        estimate = self._record.spec.get("memory_bytes")
        return (
            f"It reached {used / 1e9:.2f} GB"
            + (f" (the estimate was {estimate / 1e9:.2f} GB)" if estimate else "")
            + f", and a job may use {self._job_memory / 1e9:.2f} GB. Use less data or a method that is linear "
            "in the samples, such as auto, or have the operator raise VIEWFUSE_JOB_MEMORY."
        )

    async def _commit(self, outcome: Outcome) -> None:
        match outcome:
            case {"type": "succeeded", "result": result, "stored_bytes": stored_bytes, "changes": changes}:
                await self._records.finish(self._record, "succeeded", stored_bytes, result=result, **changes)
            case {"type": "failed", "error": error}:
                await self._records.finish(self._record, "failed", error=error)
            case _:
                await self._records.release(self._record, lost=outcome["type"] == "lost")

    async def _insist(self, call: Callable[[], Awaitable[T]]) -> T:
        """Repeat until Redis answers, unless the worker is stopping."""
        while True:
            try:
                return await call()
            except RedisError:
                if self._stopping():
                    raise
                await asyncio.sleep(RENEW_SECONDS)


def _failure(code: str, detail: str) -> Outcome:
    return {"type": "failed", "error": {"code": code, "detail": detail}}
