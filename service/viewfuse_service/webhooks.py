"""Tells an allowed destination that a job has ended, signed as Standard Webhooks specifies."""

import asyncio
import base64
import hmac
import random
import time
from urllib.parse import unquote

import httpx
import orjson
from pydantic import AnyHttpUrl

from viewfuse_service.backend import Backend
from viewfuse_store.record import Record
from viewfuse_store.settings import Settings

TIMEOUT_SECONDS = 15
# The pauses between attempts, which cover about a day.
RETRY_SECONDS = (2, 10, 60, 300, 1800, 7200, 18_000, 36_000, 36_000)


def allowed(url: AnyHttpUrl, settings: Settings) -> bool:
    """Whether an entry has the same scheme, host and port, and a path that is this one or above it."""
    path = f"{url.path}/"
    # The receiver may decode an escaped `../` that no parser here has resolved.
    if url.username or url.password or ".." in unquote(path):
        return False
    return any(
        (url.scheme, url.host, url.port) == (entry.scheme, entry.host, entry.port)
        and path.startswith(str(entry.path).rstrip("/") + "/")
        for entry in settings.webhook_allow
    )


async def deliver_due(backend: Backend) -> None:
    """If this process dies meanwhile, the deliveries fall due again."""
    ids = await backend.records.take_due("webhooks", hold_seconds=2 * TIMEOUT_SECONDS, limit=50)
    if records := await backend.records.get_many(ids):
        async with httpx.AsyncClient(timeout=None, follow_redirects=False, trust_env=False) as client:
            await asyncio.gather(*(_deliver(backend, client, record) for record in records))


async def _deliver(backend: Backend, client: httpx.AsyncClient, record: Record) -> None:
    assert record.webhook
    attempts = (record.delivery or {}).get("attempts", 0) + 1
    error: str | None = "The URL is no longer on the allow-list."
    again = False
    if allowed(AnyHttpUrl(record.webhook["url"]), backend.settings):
        try:
            status = await _post(client, record, **record.webhook)
            error, again = (None, False) if 200 <= status < 300 else (f"It answered {status}.", status != 410)
        except (httpx.HTTPError, TimeoutError) as failure:
            error, again = f"It did not answer ({type(failure).__name__}).", True
    again = again and attempts <= len(RETRY_SECONDS)
    outcome = "pending" if again else "failed" if error else "delivered"
    pause = RETRY_SECONDS[attempts - 1] * random.uniform(0.8, 1.2) if again else None
    await backend.records.note_delivery(
        record.id, {"status": outcome, "attempts": attempts, "last_error": error}, pause
    )


async def _post(client: httpx.AsyncClient, record: Record, url: str, secret: str) -> int:
    data = {
        "id": record.id,
        "name": record.name,
        "status": record.status,
        "url": f"/v1/{record.kind}s/{record.id}",
    }
    body = orjson.dumps(
        {"type": f"{record.kind}.{record.status}", "timestamp": record.times["finished_at"], "data": data}
    )
    message_id, timestamp = f"msg_{record.id}", str(int(time.time()))
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": "v1," + base64.b64encode(signature).decode(),
    }
    # Streamed, so that the reply's body is never read.
    async with (
        asyncio.timeout(TIMEOUT_SECONDS),
        client.stream("POST", url, content=body, headers=headers) as reply,
    ):
        return reply.status_code
