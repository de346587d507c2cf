"""Each format, from a file to a dataset that is ready. The floor is the format's reader library alone.

The small file goes through each interface. `parse` is the engine's part without the transfer and the storing.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import pandas as pd

from benchmarks.bench import Bench
from benchmarks.figures import Beside
from benchmarks.formats import FORMATS, Format
from benchmarks.measuring import Measure, measure
from benchmarks.service import Service, service
from viewfuse_engine.datasets.ingest import Part, ingest
from viewfuse_engine.datasets.options import DatasetOptions, Limits

SMALL = 200
LIMITS = Limits(max_unpacked_bytes=1 << 36, max_rows=10**9, max_columns=10**7, max_views=500)
OTHER_CSV_READERS = {
    "pandas": pd.read_csv,
    "DuckDB": lambda path: duckdb.connect().read_csv(path).to_arrow_table(),
}


def run(bench: Bench) -> None:
    with service() as running:
        for name in filter(bench.wants, FORMATS):
            for n in (min(SMALL, FORMATS[name].rows // 100), FORMATS[name].rows // 10, FORMATS[name].rows):
                _time(bench, running, name, FORMATS[name], n)


def _time(bench: Bench, running: Service, name: str, format: Format, n: int) -> None:
    path = running.scratch / f"data.{format.ending}"
    format.write(path, n)
    readers = {"the reader": format.read} | (
        OTHER_CSV_READERS if format.ending == "csv" and n > 1_000 else {}
    )
    floors = [
        Beside("floor", who, measure(partial(_drop, read, path), repeats=2)) for who, read in readers.items()
    ]

    def add(case: str, found: Measure) -> None:
        found.score = path.stat().st_size / 1e6
        bench.figures.add(
            f"{name} (its score is MB), {case}", n, found, min(floors, key=lambda f: f.measure.seconds)
        )

    for interface in running.interfaces:
        if n != format.rows // 10 or interface is running.http:
            add(interface.name, running.measure(partial(interface.upload, [path], format.options), repeats=2))
    if n == format.rows:
        parse = partial(ingest, [Part("data", path.name, path)], DatasetOptions(**format.options), LIMITS)
        add("parse", measure(partial(_drop, parse), repeats=2))
    for dataset in running.api.read("datasets")["items"]:
        running.api.delete(f"/v1/datasets/{dataset['id']}")
    path.unlink()


def _drop(call: Callable[..., object], *arguments: Path) -> None:
    """So that no result is held while the next is made."""
    call(*arguments)
