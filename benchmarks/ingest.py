"""Times reading large files, beside the libraries' readers alone, and reading one row for predict.

    python -m benchmarks.ingest [--scale 1] [--repeats 3] [--folder DIR] [CASE ...]

Each reading runs in a new process. Memory is its peak resident size above what the imports took.
"""

import argparse
import json
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from viewfuse_engine.datasets.conform import conform
from viewfuse_engine.datasets.ingest import Part, ingest, ingest_json
from viewfuse_engine.datasets.options import DatasetOptions, Limits

LIMITS = Limits(max_unpacked_bytes=1 << 36, max_rows=10**9, max_columns=10**7, max_views=500)
BLOCK = 100_000
PIVOT = {"views": {"data": {"pivot": {"column": "product", "value": "amount"}}}}
UNQUOTED = pyarrow.csv.WriteOptions(quoting_style="none")

Block = Callable[[np.random.Generator, int, int], dict[str, Any]]


def tagged(prefix: str, numbers: np.ndarray) -> np.ndarray:
    return np.char.add(prefix, numbers.astype(str))


def numbers(rng: np.random.Generator, start: int, n: int, width: int = 50) -> dict[str, Any]:
    return {f"x{j}": column for j, column in enumerate(rng.standard_normal((width, n)).round(6))}


def mixed(rng: np.random.Generator, start: int, n: int) -> dict[str, Any]:
    ids = {"customer_id": tagged("c", np.arange(start, start + n))}
    plans = {f"plan{j}": tagged("level", rng.integers(0, 8, n)) for j in range(5)}
    joined = {"joined": rng.integers(18_000, 20_000, n).astype("datetime64[D]")}
    return ids | numbers(rng, start, n, 14) | plans | joined


def purchases(rng: np.random.Generator, start: int, n: int) -> dict[str, Any]:
    return {
        "customer_id": rng.integers(0, 1_000_000, n),
        "product": tagged("p", rng.zipf(1.3, n) % 5_000),
        "amount": rng.gamma(2, 10, n).round(2),
    }


def genes(rng: np.random.Generator, start: int, n: int) -> dict[str, Any]:
    return numbers(rng, start, n, 20_000)


# The file's ending, its rows at scale 1, what they hold, and the options of the upload.
CASES: dict[str, tuple[str, int, Block, dict[str, Any]]] = {
    "numbers": (".csv", 2_150_000, numbers, {}),
    "mixed": (".csv", 5_400_000, mixed, {}),
    "wide": (".csv", 500, genes, {}),
    "long": (".csv", 20_000_000, purchases, PIVOT),
    "long-parquet": (".parquet", 20_000_000, purchases, PIVOT),
}


def write(path: Path, rows: int, block: Block) -> None:
    rng = np.random.default_rng(0)
    schema = pa.table(block(rng, 0, 1)).schema
    is_csv = path.suffix == ".csv"
    writer = (
        pyarrow.csv.CSVWriter(path, schema, write_options=UNQUOTED)
        if is_csv
        else pq.ParquetWriter(path, schema)
    )
    with writer:
        for start in range(0, rows, BLOCK):
            writer.write_table(pa.table(block(rng, start, min(BLOCK, rows - start))))


def viewfuse(path: Path, options: dict[str, Any]) -> int:
    dataset = ingest([Part("data", path.name, path)], DatasetOptions(**options), LIMITS).dataset
    return dataset.ids.nbytes + sum(view.data.size * (8 if view.sparse else 4) for view in dataset.views)


def arrow(path: Path, _: dict[str, Any]) -> int:
    return (pyarrow.csv.read_csv if path.suffix == ".csv" else pq.read_table)(path).nbytes


def duck(path: Path, options: dict[str, Any]) -> int:
    """For a long table it also sums by id and item, as a pivot must."""
    columns = "customer_id, product, sum(amount)" if options else "*"
    query = f"select {columns} from '{path}'" + " group by all" * bool(options)
    duckdb.sql("set enable_progress_bar = false")
    return duckdb.sql(query).to_arrow_table().nbytes


def pandas(path: Path, _: dict[str, Any]) -> int:
    return int((pd.read_csv if path.suffix == ".csv" else pd.read_parquet)(path).memory_usage().sum())


def measured(read: Callable[[Path, dict[str, Any]], int], path: Path, options: dict[str, Any]) -> list[float]:
    before, started, cpu = psutil.Process().memory_info().rss, time.perf_counter(), time.process_time()
    size = read(path, options)
    seconds = [time.perf_counter() - started, time.process_time() - cpu]
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    return [*seconds, (1024 * int(peak.split()[1]) - before) / 1e6, size / 1e6]


def one_row(folder: Path) -> None:
    rng = np.random.default_rng(0)
    words = tagged("w", np.arange(5_000))
    table = pa.table(mixed(rng, 0, 2_000) | {"note": [" ".join(rng.choice(words, 12)) for _ in range(2_000)]})
    tables = {
        "two arrays of 20 numbers": lambda n: {name: rng.random((n, 20)).tolist() for name in "ab"},
        "a record of 22 mixed fields": lambda n: {"people": table.slice(0, n).to_pylist()},
    }
    path = folder / "body"
    for title, views in tables.items():
        path.write_text(json.dumps({"views": views(2_000)}, default=str))
        schema = ingest_json(path, LIMITS).schema
        path.write_text(json.dumps({"views": views(1)}, default=str))
        started = time.process_time()
        for _ in range(300):
            conform(ingest_json(path, LIMITS, schema).dataset, schema, list(schema.views), {})
        print(f"one row, {title}: {(time.process_time() - started) / 300 * 1000:.2f} ms of CPU")


def main() -> None:
    readers = {read.__name__: read for read in (viewfuse, arrow, duck, pandas)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, "row"])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--readers", type=lambda text: text.split(","), default=list(readers))
    parser.add_argument("--folder", type=Path, help="Keeps the files for another run.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.folder or Path(scratch)
        for case in args.cases:
            if case == "row":
                one_row(Path(scratch))
                continue
            suffix, rows, block, options = CASES[case]
            path = folder / f"{case}-{args.scale}{suffix}"
            if not path.exists():
                write(path, int(rows * args.scale), block)
            print(f"{case}: {int(rows * args.scale):,} rows, {path.stat().st_size / 1e6:,.0f} MB")
            for name in args.readers:
                with ProcessPoolExecutor(
                    1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
                ) as pool:
                    runs = [
                        pool.submit(measured, readers[name], path, options).result()
                        for _ in range(args.repeats)
                    ]
                wall, cpu, peak, size = np.min(runs, axis=0)
                print(
                    f"  {name:9}{wall:7.2f} s{cpu:7.2f} s of CPU{peak:7.0f} MB peak{size:7.0f} MB result",
                    flush=True,
                )


if __name__ == "__main__":
    main()
