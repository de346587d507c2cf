"""CSV and its relatives. The first rows settle the layout; Arrow parses the whole."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from viewfuse_engine.datasets.readers import dialect as dialects
from viewfuse_engine.datasets.readers import layout as layouts
from viewfuse_engine.datasets.readers.dialect import Dialect
from viewfuse_engine.datasets.readers.encoding import as_utf8
from viewfuse_engine.datasets.readers.request import Hints, Request
from viewfuse_engine.datasets.source import Sources, Table, fault
from viewfuse_engine.datasets.tables import dates, spelling
from viewfuse_engine.datasets.tables.cells import is_text

# Smaller files are read as text throughout, and typed later like any other table.
TYPED_PARSE_BYTES = 1 << 22
_BLOCK_BYTES = 1 << 22
_HEAD_BYTES = 1 << 21
_HEAD_ROWS_IF_WIDE = 20
_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")


@dataclass(frozen=True)
class _Head:
    dialect: Dialect
    names: list[str]
    named: bool
    # How many lines come before the data.
    skipped: int
    rows: list[list[str]]
    notes: list[str]


def read(request: Request) -> Sources:
    hints = request.hints("")
    if hints.options.encoding is None:
        try:
            return {"": _table(request, hints)}
        except UnicodeError:
            pass
    request, encoding = as_utf8(request, hints.options.encoding)
    try:
        table = _table(request, hints)
    except UnicodeError:
        raise fault("unsupported_format", request.file, "it is binary data in no known format.") from None
    table.notes.append(f"encoding {encoding}")
    if hints.options.encoding is None and not encoding.startswith("utf"):
        text = f"it is not UTF-8, and was read as {encoding}. If its accents look wrong, set `encoding`."
        table.warnings.append(f"{request.file}: {text}")
    return {"": table}


def _table(request: Request, hints: Hints) -> Table:
    head = _head(request, hints)
    request.budget.check_either_way((len(head.names),), request.file)
    parsed = _parse_quickest(request, head, _types(request, head, hints))
    pa.default_memory_pool().release_unused()
    columns = dict(zip(head.names, parsed.columns, strict=True))
    if _may_have_swallowed_rows(head, parsed):
        all(_data_rows(request, head))
    return Table(
        file=request.file,
        columns=columns,
        named=head.named,
        locate=partial(_locate, request, head),
        spreadsheet=True,
        delimiter=head.dialect.delimiter,
        notes=[head.dialect.note, *head.notes],
    )


def _lines(path: Path, skipped: int = 0) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        yield from islice(stream, skipped, None)


def _head(request: Request, hints: Hints) -> _Head:
    asked = hints.options
    with request.path.open(encoding="utf-8-sig") as stream:
        start = stream.read(1 << 12)
    if len(_CONTROL.findall(start)) > len(start) / 20:
        raise UnicodeError("not UTF-8 text")
    lines = list(islice(_lines(request.path, asked.skip_rows or 0), layouts.HEAD_ROWS))
    comments = dialects.count_comments(lines)
    if sum(map(len, lines)) > _HEAD_BYTES:
        del lines[comments + _HEAD_ROWS_IF_WIDE :]
    if not any(line.strip() for line in lines[comments:]):
        raise fault("empty_file", request.file, "the file has no rows.")
    dialect = dialects.sniff(lines, asked.delimiter, asked.kind == "graph")
    skipped = (asked.skip_rows or 0) + comments
    records = list(islice(dialect.records(_lines(request.path, skipped), request.file, skipped), len(lines)))
    rows = [[cell.strip() for cell in cells] for _, cells in records]
    if asked.skip_rows is not None:
        hints = replace(hints, options=asked.model_copy(update={"skip_rows": 0}))
    layout = layouts.find(rows, hints)
    data = rows[layout.first_data :]
    widths = Counter(len(row) for row in data if any(row))
    width = max(widths, key=widths.__getitem__, default=len(layout.header or ()))
    if layout.header is None and comments and asked.header is not False:
        layout = replace(layout, header=_commented_header(lines[comments - 1], dialect, width))
    if not comments:
        layout.require_certain(request.file)
    if layout.header is not None and len(layout.header) != width:
        header = _widened(request, list(layout.header), data, dialect, width, records[layout.start][0])
        layout, width = replace(layout, header=header), len(header)
    # Past the end of the file, if there is no data.
    first_line = records[layout.first_data][0] if data else skipped + sum(1 for _ in _lines(request.path)) + 1
    return _Head(dialect, layout.names(width), layout.header is not None, first_line - 1, data, layout.notes)


def _commented_header(line: str, dialect: Dialect, width: int) -> list[str] | None:
    """NumPy and network collections write the names as the last comment."""
    cells = next(
        csv.reader([line.lstrip("#").strip()], delimiter=dialect.delimiter, skipinitialspace=True), []
    )
    return (
        cells
        if (line.startswith("#") or dialect.delimiter in ",;") and len(cells) == width > 1 and ":" not in line
        else None
    )


def _widened(
    request: Request, header: list[str], data: list[list[str]], dialect: Dialect, width: int, line: int
) -> list[str]:
    """The header of a file whose rows have more or fewer cells than it has."""
    if len(header) > width:
        return header if any(header[width:]) else header[:width]
    if not any(any(row[len(header) :]) for row in data):
        return header + [""] * (width - len(header))
    firsts = [row[0] for row in data if row]
    are_names = not any(map(str.isdigit, firsts)) or (
        width > 2 and firsts[:3] == ["1", "2", "3"][: len(firsts)]
    )
    if len(header) == width - 1 and (dialect.delimiter != "," or are_names):
        # R names every column but that of the row names.
        return ["", *header]
    text = (
        f"the header has {len(header)} cells and the rows below it have {width}. If the commas are decimal "
        "marks, set `delimiter` to ';'. If this line is a title, set `skip_rows`."
    )
    raise fault("malformed_row", request.file, text, line)


def _types(request: Request, head: _Head, hints: Hints) -> dict[str, Any]:
    """The columns of a large file that can go straight to numbers or codes, without being held as text."""
    if request.path.stat().st_size < TYPED_PARSE_BYTES:
        return {}
    width, types = len(head.names), {}
    rows = [row for row in head.rows if len(row) == width]
    verbatim = {
        head.names[ref] if isinstance(ref, int) and -width <= ref < width else ref for ref in hints.verbatim
    }
    verbatim = {spelling.folded(str(ref)) for ref in verbatim}
    for j, (name, cells) in enumerate(zip(head.names, zip(*rows, strict=True), strict=False)):
        given = [cell for cell in cells if cell]
        if _repeats(given):
            types[name] = _CODED_TEXT
        if not given or not all(map(_PLAIN_NUMBER.fullmatch, given)) or spelling.folded(name) in verbatim:
            continue
        whole = not any("." in cell for cell in given)
        # What may turn out to hold ids or nodes keeps its spelling.
        if spelling.names_an_id(name) or (whole and (j < 2 or width <= 6 or spelling.may_name_an_id(name))):
            continue
        if not whole and _points_may_group(head, hints, given):
            continue
        values = np.array(given, float)
        size = np.abs(values).max()
        narrow = (
            size < 1e6
            and (whole or np.ptp(values) > 1e-3 * size > 1e-30)
            and not hints.options.missing_values
        )
        types[name] = pa.float32() if narrow else pa.float64()
    return types


def _repeats(cells: list[str]) -> bool:
    """Whether a column has few values, as categories and days do."""
    if any(cell[0].isdigit() or cell[0] in "-+." for cell in cells):
        return all(len(cell) <= 11 and dates.is_date(cell) for cell in cells)
    return 2 * len(set(cells)) < len(cells)


def _points_may_group(head: _Head, hints: Hints, cells: list[str]) -> bool:
    """Whether 1.234 might be over a thousand."""
    doubt = hints.options.decimal == "," or head.dialect.delimiter != ","
    return doubt and all(re.fullmatch(r"-?(\d+|[1-9]\d{0,2}\.\d{3})", cell) for cell in cells)


def _parse_quickest(request: Request, head: _Head, types: dict[str, Any]) -> pa.Table:
    """With the types of the first rows; else as text; else row by row, since Arrow does not say where it fails."""
    for attempt in [types, {}] if types else [types]:
        with suppress(pa.ArrowInvalid):
            return _parse(request, head, attempt)
    return _parse(*_rewritten(request, head), {})


def _parse(request: Request, head: _Head, types: dict[str, Any]) -> pa.Table:
    if head.dialect.padded:
        request, head = _rewritten(request, head)
    names = [str(j) for j in range(len(head.names))]
    schema = pa.schema(zip(names, (types.get(name, pa.string()) for name in head.names), strict=True))
    size = request.path.stat().st_size
    with request.path.open("rb") as raw:
        offset = 3 * (raw.read(3) == b"\xef\xbb\xbf")
    offset += sum(len(line.encode()) for line in islice(_lines(request.path), head.skipped))
    if offset >= size:
        return schema.empty_table()
    with pa.OSFile(str(request.path)) as stream:
        stream.seek(offset)
        return pyarrow.csv.read_csv(
            stream,
            # Wide rows get larger blocks, so that a column is not cut into pieces of a few cells.
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=min(max(_BLOCK_BYTES, 4096 * len(names)), 1 << 27, size + 1)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=head.dialect.delimiter,
                quote_char='"' if head.dialect.quoting else False,
                escape_char=head.dialect.escape or False,
                newlines_in_values=not all(map(pa.types.is_floating, schema.types)),
                ignore_empty_lines=len(names) > 1,
            ),
            pyarrow.csv.ConvertOptions(column_types=schema),
        )


def _data_rows(request: Request, head: _Head) -> Iterator[tuple[int, list[str]]]:
    width = len(head.names)
    lines = _lines(request.path, head.skipped)
    for line, cells in head.dialect.records(lines, request.file, head.skipped):
        text = "".join(cells).strip()
        if len(cells) == width or (width == 1 and not text):
            yield line, cells or [""]
        elif len(cells) > width and not "".join(cells[width:]).strip():
            yield line, cells[:width]
        elif text not in ("", "```", "\x1a"):
            reason = (
                f"it has {len(cells)} cells where the table has {width}. The file is cut short, a cell holds "
                f"an unquoted {head.dialect.delimiter!r}, or `delimiter` or `skip_rows` needs to be set."
            )
            raise fault("malformed_row", request.file, reason, line)


def _rewritten(request: Request, head: _Head) -> tuple[Request, _Head]:
    """The data rows as plain CSV, or an error that names the first row at fault."""
    path = request.scratch_file()
    with path.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows(cells for _, cells in _data_rows(request, head))
    return replace(request, path=path), replace(head, dialect=Dialect(","), skipped=0)


def _may_have_swallowed_rows(head: _Head, parsed: pa.Table) -> bool:
    """Arrow reads all that follows a stray quotation mark as one cell, and says nothing."""
    chunks = [chunk for column in parsed.columns if is_text(column) for chunk in column.chunks]
    if not chunks or any("\n" in "".join(row) for row in head.rows):
        return False
    chunks = [chunk.dictionary if chunk.type == _CODED_TEXT else chunk for chunk in chunks]
    # The bytes are searched whole, which is many times faster than cell by cell.
    return any(b"\n" in data.to_pybytes() for chunk in chunks if (data := chunk.buffers()[2]) is not None)


def _locate(request: Request, head: _Head, row: int) -> tuple[str, int]:
    return request.file, next(islice(_data_rows(request, head), row, None), (row + head.skipped + 1,))[0]
