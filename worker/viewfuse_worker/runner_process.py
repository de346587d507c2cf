"""A slot's handle on its runner. They exchange lines of JSON over a socket pair."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import orjson
import psutil

from viewfuse_store import processes
from viewfuse_store.record import Queue

# After this long a runner that was asked to stop is taken to be inside a native call, and is killed.
INTERRUPT_SECONDS = 1.0
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class RunnerGone(Exception):
    pass


class RunnerProcess:
    def __init__(self, queue: Queue, cores: int) -> None:
        self._queue = queue
        self._environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(cores))
        self._starting = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._idle_memory = 0
        self.pid = 0

    async def warm(self, stopping: Callable[[], bool]) -> bool:
        """Wait until a runner is ready, starting one if need be. False once the worker is stopping."""
        async with self._starting:
            while not stopping():
                if self._process and self._process.returncode is None:
                    return True
                try:
                    await self._start(stopping)
                except (RunnerGone, OSError):
                    await asyncio.sleep(1)
            return False

    def send(self, **message: Any) -> None:
        self._writer.write(orjson.dumps(message) + b"\n")

    async def receive(self, seconds: float) -> dict[str, Any] | None:
        try:
            async with asyncio.timeout(seconds):
                return orjson.loads(await self._reader.readuntil())
        except TimeoutError:
            return None
        except (asyncio.IncompleteReadError, ConnectionError):
            await self.kill()
            raise RunnerGone from None

    async def interrupt(self) -> None:
        """End the current task, keeping the runner warm if it stops by itself."""
        self.send(type="cancel")
        with suppress(TimeoutError, RunnerGone):
            async with asyncio.timeout(INTERRUPT_SECONDS):
                while not (message := await self.receive(INTERRUPT_SECONDS)) or message["type"] == "progress":
                    pass
            return
        await self.kill()

    async def kill(self) -> None:
        process, self._process = self._process, None
        if process:
            self._writer.close()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    def memory(self) -> int:
        """What it holds beyond its libraries. Mapped files do not count: the kernel can drop their pages."""
        try:
            usage = psutil.Process(self.pid).memory_info()
        except psutil.Error:
            return 0
        return usage.rss - getattr(usage, "shared", 0) - self._idle_memory

    async def _start(self, stopping: Callable[[], bool]) -> None:
        await self.kill()
        ours, theirs = socket.socketpair()
        self._reader, self._writer = await asyncio.open_connection(sock=ours, limit=2**30)
        with theirs:
            self._process = await asyncio.create_subprocess_exec(
                *processes.python_module("viewfuse_worker.runner", self._queue, str(theirs.fileno())),
                env=self._environment,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                preexec_fn=processes.on_parent_death(),
            )
        self.pid, self._idle_memory = self._process.pid, 0
        while not stopping() and not await self.receive(0.1):
            pass
        self._idle_memory = self.memory()
