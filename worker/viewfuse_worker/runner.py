"""The long-lived process that runs actions: `python -m viewfuse_worker.runner QUEUE SOCKET`."""

import logging
import os
import queue
import socket
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import orjson
from obstore.exceptions import BaseError as BucketError

from viewfuse_engine.errors import Cancelled, InputError
from viewfuse_engine.monitor import Monitor
from viewfuse_store import files, logs, scratch
from viewfuse_store.record import Queue, Record
from viewfuse_store.settings import Settings
from viewfuse_worker import gpu, loading, warm_up
from viewfuse_worker.task import Task
from viewfuse_worker.threads import Threads

PROGRESS_SECONDS = 0.1
# An idle runner gives back the memory and the mapped files of what it last worked on.
FORGET_SECONDS = 120
NICENESS = 10

log = logging.getLogger("viewfuse.runner")


class Runner:
    def __init__(self, queue_name: Queue, channel: socket.socket) -> None:
        self._settings = Settings()
        logs.configure(self._settings.log_level)
        scratch.claim(self._settings.data_dir)
        self._files = files.connect(self._settings)
        self._channel = channel
        self._device = "cuda" if queue_name == "gpu" else "cpu"
        self._tasks: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._cancelled = False
        self._reported = 0.0
        try:
            warm_up.run(queue_name, self._settings.data_dir)
        except Exception:
            # Serve all the same: a task that meets the same fault fails with a reason, and does not hang.
            log.exception("the warm-up failed")
        self._threads = Threads()
        if queue_name == "cpu":
            _yield_to_requests()

    def serve(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        self._send({"type": "ready"})
        while True:
            try:
                message = self._tasks.get(timeout=FORGET_SECONDS)
            except queue.Empty:
                loading.forget_dataset()
                continue
            if message is None:
                return
            self._send(self._outcome(message))
            if not gpu.release():
                return
            loading.forget_dataset(above_bytes=message["job_memory"] // 8)

    def _listen(self) -> None:
        with suppress(ConnectionError):
            for message in map(orjson.loads, self._channel.makefile("rb")):
                if message["type"] == "cancel":
                    self._cancelled = True
                    continue
                self._threads.share = message["threads"]
                if message["type"] == "task":
                    self._cancelled = False
                    self._tasks.put(message)
        self._cancelled = True
        self._tasks.put(None)

    def _send(self, message: dict[str, Any]) -> None:
        self._channel.sendall(orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY) + b"\n")

    def _on_progress(self, monitor: Monitor) -> None:
        if self._cancelled:
            raise Cancelled
        self._threads.apply()
        if time.monotonic() - self._reported > PROGRESS_SECONDS:
            self._reported = time.monotonic()
            progress = {"stage": monitor.stage, "fraction": monitor.fraction, "curve": asdict(monitor.curve)}
            self._send({"type": "progress", "progress": progress})

    def _outcome(self, message: dict[str, Any]) -> dict[str, Any]:
        record = Record.model_validate(message["record"])
        needs = {need["id"]: Record.model_validate(need) for need in message["needs"]}
        monitor = Monitor(self._on_progress)
        task = Task(record, needs, self._settings, self._files, monitor, self._threads, self._device)
        self._reported = time.monotonic()
        self._threads.suit(None)
        try:
            if self._device == "cuda":
                gpu.count()
            result = import_module(f"viewfuse_worker.actions.{record.action}").run(task)
            return {
                "type": "succeeded",
                "result": result,
                "stored_bytes": task.publish(),
                "changes": task.changes,
            }
        except Exception as error:
            # A full disk gets its space back at once. Should this fail, the sweep tries again.
            with suppress(Exception):
                self._files.discard(str(record.token))
            if isinstance(error, Cancelled):
                return {"type": "stopped"}
            return {"type": "failed", "error": _explain(error, record)}


def _yield_to_requests() -> None:
    """Let the API and a predict have a core at once while fits use them all."""
    os.nice(NICENESS)
    # Linux may weigh whole sessions against each other, and this process leads its own.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(NICENESS))


def _explain(error: Exception, record: Record) -> dict[str, Any]:
    if isinstance(error, InputError):
        return {"code": error.code, "detail": str(error), **error.where}
    if gpu.is_full(error):
        return {"code": "gpu_memory", "detail": gpu.OUT_OF_MEMORY}
    if isinstance(error, MemoryError):
        return {
            "code": "memory_limit",
            "detail": "The worker ran out of memory. Use less data, or the method auto.",
        }
    if isinstance(error, OSError) and error.errno in files.DISK_FULL:
        return {
            "code": "disk_full",
            "detail": "The server's disk is full. Delete datasets or jobs, and try again.",
        }
    log.error("action failed", exc_info=error, extra={"fields": {f"{record.kind}_id": record.id}})
    if isinstance(error, BucketError):
        return {"code": "unavailable", "detail": "The worker could not reach the storage bucket. Try again."}
    detail = f"An internal error ({type(error).__name__}) stopped it. The worker's log has more, under {record.id}."
    return {"code": "internal_error", "detail": detail}


if __name__ == "__main__":
    # When memory runs out, the kernel should take this process and not Redis or the worker.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    Runner(cast(Queue, sys.argv[1]), socket.socket(fileno=int(sys.argv[2]))).serve()
