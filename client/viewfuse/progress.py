"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Listener = Callable[[dict[str, Any]], None]


@contextmanager
def shown(progress: bool | Listener | None) -> Iterator[Listener | None]:
    """By default there is a bar in a terminal or a notebook, and none in a script's log."""
    if progress is None:
        progress = sys.stderr.isatty() or "ipykernel" in sys.modules
    if not isinstance(progress, bool) or not progress:
        yield progress or None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        row = bar.add_task("queued", total=None)

        def update(event: dict[str, Any]) -> None:
            state = event["progress"] or {"stage": event["status"], "fraction": None}
            values = event["convergence"]["values"]
            step = f", iteration {len(values)}" if values else ""
            # `update` cannot go back to a bar without a total.
            bar.tasks[0].total = None if state["fraction"] is None else 1
            bar.update(row, description=state["stage"] + step, completed=state["fraction"] or 0)

        yield update
