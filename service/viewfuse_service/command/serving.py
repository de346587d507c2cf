"""Commands that run the service, or one part of it."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from viewfuse_store.settings import Settings

app = typer.Typer()

Host = Annotated[str | None, typer.Option(help="The address to listen on; 127.0.0.1 by default.")]
Port = Annotated[int | None, typer.Option(min=0, max=65535, help="8000 by default.")]
DataDir = Annotated[Path | None, typer.Option(help="Where everything is stored; ./viewfuse-data by default.")]
Concurrency = Annotated[int | None, typer.Option(min=1, help="How many fits may run at once.")]


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


class Part(StrEnum):
    api = "api"
    worker = "worker"


class CpuQueue(StrEnum):
    cpu = "cpu"
    ingest = "ingest"
    quick = "quick"


@app.command()
def serve(
    host: Host = None, port: Port = None, data_dir: DataDir = None, concurrency: Concurrency = None
) -> None:
    """Start Redis, workers and the API together."""
    from viewfuse_service.launch import children, stack

    settings = load_settings(host=host, port=port, data_dir=data_dir, concurrency=concurrency)
    children.exit_on_signals()
    with stack.whole(settings) as (url, started):
        typer.echo(f"Viewfuse is at {url} (API reference: {url}/docs). Ctrl-C stops it.")
        children.keep_alive(started)


@app.command()
def api(host: Host = None, port: Port = None, data_dir: DataDir = None) -> None:
    """Start the API alone, against VIEWFUSE_REDIS_URL."""
    from viewfuse_service import server
    from viewfuse_service.launch import stack

    settings = _with_redis(load_settings(host=host, port=port, data_dir=data_dir))
    server.run(settings, stack.listen(settings))


@app.command()
def worker(
    queue: Annotated[list[CpuQueue] | None, typer.Option(help="Serve only this queue; repeatable.")] = None,
    device: Annotated[
        Device, typer.Option(help="cuda serves the gpu queue instead, one job a device.")
    ] = Device.cpu,
    data_dir: DataDir = None,
    concurrency: Concurrency = None,
) -> None:
    """Start a worker alone, against VIEWFUSE_REDIS_URL."""
    from viewfuse_service.launch import children, stack

    settings = _with_redis(load_settings(data_dir=data_dir, concurrency=concurrency))
    chosen = [name for name in stack.CPU_QUEUES if not queue or name in queue]
    children.exit_on_signals()
    workers = stack.gpu_workers(settings) if device == Device.cuda else stack.workers(settings, chosen)
    with children.running(*workers) as started:
        children.keep_alive(started)


@app.command()
def health(part: Part) -> None:
    """Exit with 0 if this machine's API or worker is alive. For a container's health check."""
    from viewfuse_service.launch import health

    settings = load_settings()
    probe = f"http://localhost:{settings.port}/healthz"
    if not (health.answers(probe) if part == Part.api else health.worker_is_warm(_with_redis(settings))):
        raise SystemExit(f"The {part} does not answer.")


def load_settings(**given: Any) -> "Settings":
    from pydantic import ValidationError

    from viewfuse_store import logs
    from viewfuse_store.settings import Settings

    try:
        settings = Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        faults = [f"VIEWFUSE_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()]
        raise SystemExit("\n".join(faults)) from None
    logs.configure(settings.log_level)
    return settings


def with_running_redis(settings: "Settings") -> "Settings":
    """With no URL set, use the Redis of a `viewfuse serve` that has the same data directory."""
    from viewfuse_service.launch.embedded_redis import running_url

    return settings.model_copy(update={"redis_url": settings.redis_url or running_url(settings.data_dir)})


def _with_redis(settings: "Settings") -> "Settings":
    settings = with_running_redis(settings)
    if settings.redis_url is None:
        raise SystemExit("Set VIEWFUSE_REDIS_URL, or use `viewfuse serve`, which starts Redis itself.")
    return settings
