"""Streams a stored Parquet table as JSON, CSV or itself, a batch at a time."""

import io
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Annotated, Any, Literal

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from fastapi import Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from viewfuse_service.context import Context
from viewfuse_store.record import Record

FormatName = Literal["json", "csv", "parquet"]
MEDIA_TYPES: dict[FormatName, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
}
# For a route's `responses`.
OTHER_FORMATS: dict[int | str, dict[str, Any]] = {
    200: {"content": {MEDIA_TYPES["csv"]: {}, MEDIA_TYPES["parquet"]: {}}}
}
# Small enough that converting one never holds up other requests for long.
BATCH_CELLS = 65_536
BLOCK_BYTES = 1 << 19

# A table's JSON object: by key, the pieces of an array's contents or a plain value.
Layout = Callable[[pq.ParquetFile], dict[str, Any]]


async def _format(
    request: Request,
    format: Annotated[
        FormatName | None, Query(description="By default, what `Accept` names, or JSON.")
    ] = None,
) -> FormatName:
    accept = request.headers.get("accept", "")
    return format or next((name for name, media in MEDIA_TYPES.items() if media in accept), "json")


Format = Annotated[FormatName, Depends(_format)]


def by_column(table: pq.ParquetFile) -> dict[str, Any]:
    return {name: _column(table, name) for name in table.schema_arrow.names}


def as_labels(table: pq.ParquetFile) -> dict[str, Any]:
    columns = by_column(table)
    return {"ids": columns["id"], "labels": columns["label"], "confidence": columns.get("confidence")}


def as_embedding(table: pq.ParquetFile) -> dict[str, Any]:
    batches = _batches(table, table.schema_arrow.names[1:])
    rows = (_contents(np.column_stack([column.to_numpy() for column in batch.columns])) for batch in batches)
    return {"ids": _column(table, "id"), "embedding": rows}


async def serve(
    context: Context, record: Record, name: str, format: FormatName, layout: Layout = by_column
) -> Response:
    def blocks() -> Iterator[bytes]:
        with context.backend.files.open(record.folder, f"{name}.parquet") as file:
            if format == "parquet":
                yield from iter(lambda: file.read(BLOCK_BYTES), b"")
            else:
                table = pq.ParquetFile(file, pre_buffer=False)
                yield from _gathered(_csv(table) if format == "csv" else _json(layout(table)))

    rest = blocks()
    # Read ahead, so that a missing file is an error and not half of a reply.
    first = await run_in_threadpool(lambda: list(islice(rest, 2)))
    headers = {} if format == "json" else {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    if len(first) == 1:
        return Response(first[0], headers=headers, media_type=MEDIA_TYPES[format])
    return StreamingResponse(chain(first, rest), headers=headers, media_type=MEDIA_TYPES[format])


def _batches(table: pq.ParquetFile, names: list[str]) -> Iterator[pa.RecordBatch]:
    return table.iter_batches(max(1, BATCH_CELLS // len(names)), columns=names, use_threads=False)


def _column(table: pq.ParquetFile, name: str) -> Iterator[bytes]:
    for batch in _batches(table, [name]):
        values = batch.column(0)
        numeric = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
        yield _contents(values.to_numpy() if numeric and not values.null_count else values.to_pylist())


def _contents(values: Any) -> bytes:
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]


def _json(members: dict[str, Any]) -> Iterator[bytes]:
    for position, (key, value) in enumerate(members.items()):
        yield (b"," if position else b"{") + orjson.dumps(key) + b":"
        if isinstance(value, Iterator):
            yield b"["
            yield from (b"," + piece if number else piece for number, piece in enumerate(value))
            yield b"]"
        else:
            yield orjson.dumps(value)
    yield b"}"


def _csv(table: pq.ParquetFile) -> Iterator[bytes]:
    names = table.schema_arrow.names
    header = _inert(pa.array(names)).to_pylist()
    yield _csv_lines(table.schema_arrow.empty_table().rename_columns(header), include_header=True)
    for batch in _batches(table, names):
        yield _csv_lines(pa.table([_inert(column) for column in batch.columns], header), include_header=False)


def _csv_lines(table: pa.Table, include_header: bool) -> bytes:
    buffer = io.BytesIO()
    pyarrow.csv.write_csv(table, buffer, pyarrow.csv.WriteOptions(include_header=include_header))
    return buffer.getvalue()


def _inert(values: pa.Array) -> pa.Array:
    """Puts an apostrophe before text that a spreadsheet would run as a formula. Numbers stay as they are."""
    if not (pa.types.is_string(values.type) or pa.types.is_large_string(values.type)):
        return values
    formula = pc.match_substring_regex(values, r"^(\s*[=+\-@]|[\t\r])")
    if not pc.any(formula).as_py():
        return values
    number = pc.match_substring_regex(values, r"^[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$")
    return pc.if_else(pc.and_not(formula, number), pc.utf8_replace_slice(values, 0, 0, "'"), values)


def _gathered(pieces: Iterable[bytes]) -> Iterator[bytes]:
    block = bytearray()
    for piece in pieces:
        block += piece
        if len(block) >= BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    yield bytes(block)
