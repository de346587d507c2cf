"""The processes that make up the service."""

import asyncio
import os
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from redis import RedisError

from viewfuse_service.launch import embedded_redis
from viewfuse_service.launch.children import Child, running
from viewfuse_store import keys, machine, processes, records
from viewfuse_store.record import Queue
from viewfuse_store.settings import Settings, is_loopback

CPU_QUEUES: tuple[Queue, ...] = ("cpu", "ingest", "quick")
# Each slot keeps a warm runner of a few hundred megabytes, and one fit can use every core anyway.
MAX_DEFAULT_SLOTS = 4


@contextmanager
def whole(settings: Settings) -> Iterator[tuple[str, list[Child]]]:
    """Redis, workers and API. Gives the API's URL at once; /readyz says when the workers are warm."""
    with embedded_redis.provided(settings) as (settings, servers), listen(settings) as listener:
        # The socket stays open here, so requests wait, and are not refused, while the API restarts.
        command = processes.python_module("viewfuse_service.server", str(listener.fileno()))
        api = Child("api", command, _environment(settings), [listener.fileno()])
        with running(api, *workers(settings, CPU_QUEUES)) as children:
            host = f"[{settings.host}]" if ":" in settings.host else settings.host
            yield f"http://{host}:{listener.getsockname()[1]}", servers + children


def workers(settings: Settings, queues: Sequence[Queue]) -> list[Child]:
    """One Celery worker a queue, so that a long task never holds up a short one."""
    fits = settings.concurrency or min(settings.cores or machine.cores(), MAX_DEFAULT_SLOTS)
    return [
        Child(
            f"{queue} worker",
            processes.python_module("viewfuse_worker", queue, str(fits if queue == "cpu" else 1)),
            _environment(settings),
        )
        for queue in queues
    ]


def gpu_workers(settings: Settings) -> list[Child]:
    """One a device, which is all that it sees. With no device, the command ends with the probe's reason."""
    probe = subprocess.run(processes.python_module("viewfuse_worker.gpu"), capture_output=True, text=True)
    if probe.returncode:
        raise SystemExit(probe.stderr.strip())
    count, visible = int(probe.stdout), os.environ.get("CUDA_VISIBLE_DEVICES")
    return [
        Child(
            f"worker on GPU {device}",
            processes.python_module("viewfuse_worker", "gpu", "1"),
            _environment(settings) | {"CUDA_VISIBLE_DEVICES": str(device)},
        )
        for device in (visible.split(",")[:count] if visible else range(count))
    ]


def listen(settings: Settings) -> socket.socket:
    if not (is_loopback(settings.host) or settings.api_key or asyncio.run(_has_keys(settings))):
        raise SystemExit(
            f"With no API key, anyone who can reach {settings.host} could read all data. "
            "First run `viewfuse keys add OWNER`, or set VIEWFUSE_API_KEY."
        )
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise SystemExit(f"Cannot listen on port {settings.port}: {error.strerror}.") from None


async def _has_keys(settings: Settings) -> bool:
    try:
        async with records.connect(settings) as redis:
            return await keys.exist(redis)
    except RedisError as error:
        raise SystemExit(f"Cannot reach Redis to look for API keys: {error}") from None


def _environment(settings: Settings) -> dict[str, str]:
    """Hands a child what the command has changed in the settings. An empty variable counts as unset."""
    changed = {"host", "api_key", "redis_url", "bucket_url", "concurrency", "log_level"}
    values = settings.model_dump(include=changed) | {"data_dir": settings.data_dir.resolve()}
    return os.environ | {f"VIEWFUSE_{name.upper()}": str(value or "") for name, value in values.items()}
