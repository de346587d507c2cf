"""The options and the output that the commands which use the client have in common."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from viewfuse import Client, Job

SPARKS = "▁▂▃▄▅▆▇█"
# A person at a terminal would rather hear that the service is down than wait a minute.
RETRY_SECONDS = 10

Url = Annotated[
    str | None,
    typer.Option(envvar="VIEWFUSE_URL", help="The service's URL. Its key goes in VIEWFUSE_API_KEY."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Files = Annotated[
    list[Path], typer.Argument(exists=True, dir_okay=False, help="A file a view, or containers.")
]
Options = Annotated[str, typer.Option(help="Upload options: JSON, or @FILE.", show_default=False)]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", dir_okay=False, help="A .csv, .parquet or .json file for the labels."),
]
Clusters = Annotated[int | None, typer.Option("--n-clusters", "-k", help="Chosen for you if left out.")]
Method = Annotated[str, typer.Option("--method", "-m", help="See `viewfuse methods`.")]
Params = Annotated[str, typer.Option(help="The method's parameters: JSON, or @FILE.", show_default=False)]
Name = Annotated[str | None, typer.Option(help="A name to find the job by.")]


@contextmanager
def connected(url: str | None, api_key: str | None = None) -> Iterator["Client"]:
    """Ends the command with the message of whatever the service refuses."""
    from viewfuse import Client, ViewfuseError

    try:
        with Client(url, api_key, RETRY_SECONDS) as client:
            yield client
    except BrokenPipeError:
        raise  # Typer ends quietly, as after `| head`.
    except (ViewfuseError, OSError) as error:
        raise SystemExit(f"Error: {plain(error)}") from None


def json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(Path(text[1:]).read_bytes() if text.startswith("@") else text)
    except (OSError, ValueError) as error:
        raise typer.BadParameter(f"{text}: {error}") from None
    if not isinstance(value, dict):
        raise typer.BadParameter(f"{text} is not a JSON object.")
    return value


def output_format(path: Path | None, as_json: bool = False) -> str:
    """Call it before the work too, so that a bad path costs nothing."""
    suffix = path.suffix.lower() if path else ".json" if as_json else ".csv"
    if suffix not in (".csv", ".parquet", ".json"):
        raise typer.BadParameter("The output's name must end in .csv, .parquet or .json.")
    if path and not path.parent.is_dir():
        raise typer.BadParameter(f"There is no folder {path.parent} for the output.")
    return suffix[1:]


def refuse_overwriting(output: Path | None, inputs: Sequence[Path]) -> None:
    if output and output.exists() and any(output.samefile(path) for path in inputs):
        raise typer.BadParameter(f"The output {output} is also an input.")


def write(content: bytes, path: Path | None) -> None:
    if path:
        path.write_bytes(content)
    else:
        typer.echo(content, nl=False)


def plain(value: object) -> str:
    """Users' text must not steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in ("" if value is None else str(value)))


def show(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2))


def show_rows(rows: Sequence[dict[str, Any]], columns: Sequence[str], as_json: bool) -> None:
    if as_json:
        return show(rows)
    lines = [list(columns), *([plain(row[column]) for column in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        typer.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    return None


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {plain(warning)}", err=True)


def show_summary(job: "Job", as_json: bool) -> None:
    result, weights, curve = job.result, job.get("weights"), job.convergence
    if as_json:
        return show({"job": job.info, "result": result, "weights": weights, "convergence": curve})
    warn(result["warnings"])
    shares = ", ".join(f"{plain(view)} {share:.2f}" for view, share in weights["weights"].items())
    typer.echo(
        f"{result['method']} found {result['n_clusters']} clusters in {result['timings']['run']:.2f} s"
    )
    typer.echo(f"Cluster sizes: {', '.join(map(str, result['sizes']))}")
    typer.echo(f"View weights ({weights['kind']}): {shares}")
    if values := curve["values"]:
        typer.echo(f"Curve ({curve['name']}): {values[0]:.4g} {_sparkline(values)} {values[-1]:.4g}")
    return None


def _sparkline(values: Sequence[float]) -> str:
    low, span = min(values), (max(values) - min(values)) or 1
    points = values[:: math.ceil(len(values) / 40)]
    return "".join(SPARKS[round((value - low) / span * (len(SPARKS) - 1))] for value in points)
