"""The `viewfuse` command. Each part imports what is heavy only when it runs, so that `--help` is quick."""

import typer

from viewfuse_service.command import cluster, keys, remote, report, serving

app = typer.Typer(
    help="Multi-view clustering as a service.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for part in (cluster.app, serving.app, remote.app, report.app):
    app.add_typer(part)
app.add_typer(keys.app, name="keys")


def main() -> None:
    app()
