"""JSON and JSON Lines: records, rows, or the column layouts that pandas writes."""

import json
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from viewfuse_engine.datasets.readers import layout, nested, values
from viewfuse_engine.datasets.readers.encoding import as_utf8
from viewfuse_engine.datasets.readers.request import Hints, Request
from viewfuse_engine.datasets.source import Budget, Grid, Source, Sources, Table, fault, unique_names

MAX_DEPTH = 32


def read(request: Request) -> Sources:
    try:
        document = load(request.path, request.file)
    except UnicodeDecodeError:
        document = load(as_utf8(request, request.hints("").options.encoding)[0].path, request.file)
    if isinstance(document, dict) and isinstance(document.get("views"), dict):
        ids = values.column(document["ids"]) if "ids" in document else None
        found: Sources = {}
        for name, rows in document["views"].items():
            found[name] = source(rows, f"{request.file}, view {name!r}", request.hints(name), request.budget)
            found[name].ids = ids
        return found
    return {"": source(document, request.file, request.hints(""), request.budget)}


def load(path: Path, file: str) -> Any:
    """One document, or a list of those that follow one another."""
    content = path.read_bytes()
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError:
        pass
    # Slower, but it takes a byte-order mark, NaN and many documents.
    text = content.decode(json.detect_encoding(content))
    decoder, documents, at = json.JSONDecoder(), [], 0
    try:
        while (at := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
            document, at = decoder.raw_decode(text, at)
            documents.append(document)
        if "\\ud" in text.lower():
            # Half of a surrogate pair is no character, and could not be stored.
            json.dumps(documents, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        reason = f"it is not valid JSON at character {error.colno}: {error.msg}."
        raise fault("malformed_json", file, reason, error.lineno) from None
    except (RecursionError, ValueError):
        raise fault(
            "malformed_json",
            file,
            "it is nested too deeply, or holds a broken character or an endless number.",
        ) from None
    return documents[0] if len(documents) == 1 else documents


def source(document: Any, file: str, hints: Hints, budget: Budget) -> Source:
    if isinstance(document, dict):
        return _from_object(document, file, hints, budget)
    if not isinstance(document, list):
        raise fault("malformed_json", file, "it must be a list of rows or records.")
    budget.check_shape(len(document), 0, file)
    kinds = set(map(type, document)) - {type(None)}
    if kinds == {dict}:
        return _from_records(document, file, budget)
    if kinds == {list}:
        return _from_rows(document, file, hints, budget)
    if kinds & {dict, list}:
        first = next(row for row in document if row is not None)
        odd = next(i for i, row in enumerate(document) if row is not None and type(row) is not type(first))
        raise fault("malformed_row", file, "the rows must be all arrays or all records.", odd + 1)
    return Table(
        file=file, columns={"0": values.column(document)} if kinds else {}, named=False, notes=["JSON"]
    )


def _from_object(document: dict[str, Any], file: str, hints: Hints, budget: Budget) -> Source:
    items = list(document.values())
    if {"columns", "data"} <= set(document) <= {"columns", "data", "index"}:
        columns = dict(
            zip(unique_names(map(str, document["columns"])), zip(*document["data"], strict=True), strict=True)
        )
        return _table({"": document["index"]} | columns if "index" in document else columns, file, budget)
    tables = [item for item in items if isinstance(item, list) and item and isinstance(item[0], dict | list)]
    if len(tables) == 1 and sum(isinstance(item, list) for item in items) == 1:
        return source(tables[0], file, hints, budget)
    if items and all(isinstance(item, list) for item in items) and len(set(map(len, items))) == 1:
        return _table(document, file, budget)
    if items and all(isinstance(item, dict) for item in items):
        inner = list(dict.fromkeys(key for item in items for key in item))
        budget.allow(8 * len(inner) * len(items), file)
        if all(map(str.isdigit, inner)) or (len(inner) > len(items) and not all(map(str.isdigit, document))):
            by_column = {name: [item.get(key) for key in inner] for name, item in document.items()}
            return _table({"": inner} | by_column, file, budget)
        return _table(
            {"": list(document)} | {key: [item.get(key) for item in items] for key in inner}, file, budget
        )
    return _from_records([document], file, budget)


def _from_records(records: list[Any], file: str, budget: Budget) -> Table:
    records = [record or {} for record in records]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    budget.check_shape(0, len(names), file)
    budget.allow(8 * len(names) * len(records), file)
    return _table({name: [record.get(name) for record in records] for name in names}, file, budget)


def _from_rows(rows: list[Any], file: str, hints: Hints, budget: Budget) -> Source:
    width = len(next(row for row in rows if row is not None))
    budget.check_either_way((width,), file)
    budget.allow(8 * width * len(rows), file)
    rows = [[None] * width if row is None else row for row in rows]
    if (odd := next((i for i, row in enumerate(rows) if len(row) != width), None)) is not None:
        raise fault(
            "malformed_row", file, f"it has {len(rows[odd])} cells where the first has {width}.", odd + 1
        )
    if {type(cell) for row in rows for cell in row} <= {int, float, type(None)} and not hints.verbatim:
        return Grid(file=file, data=np.array(rows, float), notes=["JSON"])
    head = [[values.text(cell) for cell in row] for row in rows[:30]]
    named = hints.options.header or (hints.options.header is None and layout.names_values(head[0], head[1:]))
    names = layout.Layout(0, 0, head[0] if named else None).names(width)
    table = _table(
        {name: [row[j] for row in rows[bool(named) :]] for j, name in enumerate(names)}, file, budget
    )
    table.named = bool(named)
    return table


def _table(columns: dict[str, Any], file: str, budget: Budget) -> Table:
    for name, cells in columns.items():
        _check_depth(cells, name, file)
    arrays: list[tuple[str, pa.Array]] = [(name, values.column(cells)) for name, cells in columns.items()]
    return Table(file=file, columns=nested.flattened(arrays, file, budget), notes=["JSON"])


def _check_depth(cells: Any, name: str, file: str) -> None:
    for _ in range(MAX_DEPTH):
        if not set(map(type, cells)) & {dict, list}:
            return
        nests = (
            cell.values() if isinstance(cell, dict) else cell
            for cell in cells
            if isinstance(cell, dict | list)
        )
        cells = [item for nest in nests for item in nest]
    raise fault("malformed_json", file, f"it is nested more than {MAX_DEPTH} deep.", column=name)
