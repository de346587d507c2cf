"""Whether the part that runs on this machine is alive."""

import asyncio
import socket

import httpx
from redis import RedisError

from viewfuse_store import presence, records
from viewfuse_store.settings import Settings


def answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def worker_is_warm(settings: Settings) -> bool:
    async def announced() -> bool:
        async with records.connect(settings) as redis:
            return any(worker.host == socket.gethostname() for worker in await presence.alive(redis))

    try:
        return asyncio.run(announced())
    except RedisError:
        return False
