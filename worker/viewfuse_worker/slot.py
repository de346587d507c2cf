"""One place in a worker's pool: it claims records, and keeps a warm runner to give them to."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

from redis import RedisError

from viewfuse_store import machine, presence
from viewfuse_store.record import Queue
from viewfuse_store.records import Records
from viewfuse_store.settings import Settings
from viewfuse_worker.attempt import Attempt
from viewfuse_worker.runner_process import RunnerProcess

ANNOUNCE_SECONDS = 1
# The rest is for the worker's other processes.
JOB_SHARE_OF_MEMORY = 0.85

log = logging.getLogger("viewfuse.worker")


class Slot:
    """Celery calls `open`, `drain` and `close`. They run on a loop that lives on between its tasks."""

    def __init__(self, settings: Settings, queue: Queue, worker: str, stopping: Callable[[], bool]) -> None:
        self._settings = settings
        self._queue = queue
        self._worker = worker
        self._stopping = stopping
        self._cores = 1 if queue == "quick" else settings.cores or machine.cores()
        self._job_memory = int(settings.job_memory or JOB_SHARE_OF_MEMORY * machine.memory())
        self._torch = find_spec("torch") is not None
        self._busy = False

    def open(self) -> None:
        self._id = f"{socket.gethostname()}:{os.getpid()}"
        self._records = Records(self._settings)
        self._runner = RunnerProcess(self._queue, self._cores)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._announcing = asyncio.run_coroutine_threadsafe(self._announce(), self._loop)

    def drain(self) -> None:
        asyncio.run_coroutine_threadsafe(self._drain(), self._loop).result()

    def close(self) -> None:
        self._announcing.cancel()
        with suppress(RedisError, TimeoutError):
            asyncio.run_coroutine_threadsafe(self._leave(), self._loop).result(2)

    async def _leave(self) -> None:
        await self._runner.kill()
        await presence.withdraw(self._records.redis, self._id)

    async def _announce(self) -> None:
        """Also replaces a runner that has died while idle."""
        while True:
            if self._busy or await self._runner.warm(self._stopping):
                worker = presence.Worker(
                    id=self._id,
                    host=socket.gethostname(),
                    queue=self._queue,
                    pid=os.getppid(),
                    runner_pid=self._runner.pid,
                    cores=self._cores,
                    job_memory=self._job_memory,
                    torch=self._torch,
                    busy=self._busy,
                )
                with suppress(RedisError):
                    await presence.announce(self._records.redis, worker, self._settings.lease_seconds)
            await asyncio.sleep(ANNOUNCE_SECONDS)

    async def _drain(self) -> None:
        try:
            while await self._runner.warm(self._stopping):
                if not (claimed := await self._records.claim(self._queue, self._worker, self._torch)):
                    return
                record, running = claimed
                self._busy = True
                attempt = Attempt(
                    record, self._records, self._runner, self._cores, self._job_memory, self._stopping
                )
                await attempt.run(running)
                self._busy = False
        except RedisError as error:
            # Whatever was claimed comes back when its lease ends.
            log.warning("Redis is unavailable: %s", error)
        finally:
            self._busy = False
