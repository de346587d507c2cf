"""Wakes waiting requests when their record changes, over one Redis subscription for the whole process."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import suppress

from redis import RedisError

from viewfuse_store.record import Record
from viewfuse_store.records import CHANGES_CHANNEL, ENDINGS_CHANNEL, Records

# Redis drops messages while a subscriber is away, so waiters also look for themselves.
REREAD_SECONDS = 5


class Watcher:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._waiters: dict[tuple[str, str], set[asyncio.Event]] = defaultdict(set)
        self._closed = False

    async def listen(self) -> None:
        while True:
            with suppress(RedisError):
                async with self._records.redis.pubsub() as subscription:
                    await subscription.subscribe(CHANGES_CHANNEL, ENDINGS_CHANNEL)
                    while True:
                        self._dispatch(await subscription.get_message(timeout=1))
            await asyncio.sleep(0.5)

    def close(self) -> None:
        """End every wait, so that the process can stop without breaking off its replies."""
        self._closed = True
        self._wake_all()

    async def ending(self, record_id: str, seconds: float) -> Record | None:
        """The record once it has ended, or as it is after `seconds`."""
        last = None
        async for record in self.states(record_id, seconds, ENDINGS_CHANNEL):
            last = record
        return last

    async def states(
        self, record_id: str, seconds: float, channel: str = CHANGES_CHANNEL
    ) -> AsyncGenerator[Record | None]:
        """The record now and after each message, until it ends or is deleted, or `seconds` pass."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        signal = asyncio.Event()
        waiters = self._waiters[channel, record_id]
        waiters.add(signal)
        try:
            while True:
                signal.clear()
                record = await self._records.get(record_id)
                yield record
                if record is None or record.ended or self._closed or clock() >= deadline:
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(REREAD_SECONDS, deadline - clock())):
                        await signal.wait()
        finally:
            waiters.discard(signal)
            if not waiters:
                del self._waiters[channel, record_id]

    def _dispatch(self, message: dict[str, str] | None) -> None:
        if message and message["type"] == "subscribe":
            self._wake_all()
        elif message:
            for signal in self._waiters.get((message["channel"], message["data"]), ()):
                signal.set()

    def _wake_all(self) -> None:
        for waiters in self._waiters.values():
            for signal in waiters:
                signal.set()
