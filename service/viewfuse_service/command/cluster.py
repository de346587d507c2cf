"""`viewfuse cluster`: files in, labels out."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from viewfuse_service.command import shared
from viewfuse_service.command.serving import load_settings

if TYPE_CHECKING:
    from viewfuse import Client

app = typer.Typer()


@app.command()
def cluster(
    files: shared.Files,
    n_clusters: shared.Clusters = None,
    output: shared.Output = None,
    method: shared.Method = "auto",
    params: shared.Params = "{}",
    options: shared.Options = "{}",
    seed: int = 0,
    name: shared.Name = None,
    url: shared.Url = None,
    as_json: shared.AsJson = False,
) -> None:
    """Cluster files, on the service at --url or on one started for this run alone."""
    table_format = shared.output_format(output)
    shared.refuse_overwriting(output, files)
    reading, parameters = shared.json_object(options), shared.json_object(params)
    with shared.connected(url) if url else _private_service() as client:
        dataset = client.upload(files, **reading)
        shared.warn(dataset.info["warnings"])
        job = client.cluster(dataset, n_clusters, method=method, params=parameters, seed=seed, name=name)
        if output:
            shared.write(job.download("labels", table_format), output)
        shared.show_summary(job, as_json)
        if url and not as_json:
            typer.echo(f"Job: {job.id}")


@contextmanager
def _private_service() -> Iterator["Client"]:
    """On a free port and under a key of its own, so that the machine's other users cannot read it."""
    import secrets
    import tempfile

    from viewfuse_service.launch import children, health, stack

    children.exit_on_signals(status=130)
    with tempfile.TemporaryDirectory(prefix="viewfuse-") as folder:
        key = secrets.token_hex(24)
        own = {"host": "127.0.0.1", "port": 0, "api_key": key, "data_dir": Path(folder), "concurrency": 1}
        settings = load_settings(**own, log_level="ERROR").model_copy(
            update={"redis_url": None, "bucket_url": None}
        )
        with stack.whole(settings) as (url, parts), shared.connected(url, key) as client:
            if sys.stderr.isatty():
                typer.echo("Starting Viewfuse. The first run also compiles its kernels.", err=True)
            while not health.answers(f"{url}/readyz"):
                for part in parts:
                    if part.process.poll() is not None:
                        raise SystemExit(f"Error: the {part.name} did not start.")
                time.sleep(0.1)
            yield client
