"""`viewfuse report`."""

from pathlib import Path
from typing import Annotated

import typer

from viewfuse_service.command import shared

app = typer.Typer()


@app.command()
def report(
    job: Annotated[
        str, typer.Argument(help="A job's id, or a name: the newest fit that has it and succeeded.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="By default, report-JOB_ID.html.")
    ] = None,
    url: shared.Url = None,
) -> None:
    """Save a job's report as one HTML file."""
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("The output's name must end in .html.")
    with shared.connected(url) as client:
        found = client.job(job) if job.startswith("job_") else client.latest(job)
        path = output or Path(f"report-{found.id}.html")
        path.write_bytes(found.download("report", "html"))
    typer.echo(shared.plain(path))
