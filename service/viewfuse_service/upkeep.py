"""The chores that keep the system whole. Each is safe to repeat, so every API process runs them all."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from redis import RedisError
from starlette.concurrency import run_in_threadpool

from viewfuse_service import devices, webhooks
from viewfuse_service.backend import MAX_WAKEUPS, Backend
from viewfuse_store.record import QUEUES
from viewfuse_store.wakeups import broker_queue

PERIOD_SECONDS = 1

log = logging.getLogger("viewfuse.upkeep")


def chores(backend: Backend) -> list[Coroutine[Any, Any, None]]:
    steps = (_send_missing_wakeups, _delete_expired, _sweep_files, webhooks.deliver_due)
    watches = [_recover_lost_attempts(backend), _repeat(devices.Rescue(backend).step)]
    return [*watches, *(_repeat(partial(step, backend)) for step in steps)]


async def _repeat(step: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await step()
        except RedisError:
            pass
        except Exception:
            log.exception("a chore failed")
        await asyncio.sleep(PERIOD_SECONDS)


async def _recover_lost_attempts(backend: Backend) -> None:
    """After any gap in contact with Redis, live workers first get a lease's time to renew theirs."""
    lease = backend.settings.lease_seconds
    in_contact_since = last_contact = time.monotonic()

    async def step() -> None:
        nonlocal in_contact_since, last_contact
        await backend.records.redis.ping()
        now = time.monotonic()
        if now - last_contact > PERIOD_SECONDS + lease / 3:
            in_contact_since = now
        last_contact = now
        if now - in_contact_since >= lease:
            for record_id in await backend.records.expire_leases():
                log.warning("a lease ran out", extra={"fields": {"record_id": record_id}})

    await _repeat(step)


async def _send_missing_wakeups(backend: Backend) -> None:
    depths = await backend.records.counters("depth")
    for queue in QUEUES:
        if wanted := min(depths.get(queue, 0), MAX_WAKEUPS):
            backend.wake(queue, wanted - await backend.records.redis.llen(broker_queue(queue)))


async def _delete_expired(backend: Backend) -> None:
    """One that an unfinished job still needs stays, and falls due again."""
    due = await backend.records.take_due("expiry", hold_seconds=10)
    if days := backend.settings.retention_days:
        due += await backend.records.take_due("ended", hold_seconds=10, age_seconds=days * 24 * 3600)
    for record_id in due:
        await backend.records.delete(record_id)


async def _sweep_files(backend: Backend) -> None:
    """Only folders that Redis lists as garbage go: a wrong or empty Redis must never cost anyone's files."""
    while folders := await backend.records.take_due("garbage", hold_seconds=30):
        for folder in folders:
            await run_in_threadpool(backend.files.discard, folder)
            await backend.records.note_swept(folder)
