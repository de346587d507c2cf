"""Turns uploaded files, or a JSON body, into a dataset."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import ValidationError

from viewfuse_engine.datasets import describe, linking
from viewfuse_engine.datasets.assembly import assemble
from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.join import join
from viewfuse_engine.datasets.options import DatasetOptions, Limits
from viewfuse_engine.datasets.parts import Part, Upload, read_parts
from viewfuse_engine.datasets.readers import formats, json_records
from viewfuse_engine.datasets.schema import Schema
from viewfuse_engine.datasets.source import Budget, quoted
from viewfuse_engine.datasets.summary import DatasetSummary
from viewfuse_engine.datasets.wishes import Wishes
from viewfuse_engine.errors import InputError

__all__ = ["Ingested", "Part", "ingest", "ingest_json"]

_BODY = "The request body"


@dataclass(frozen=True, eq=False)
class Ingested:
    dataset: Dataset
    summary: DatasetSummary
    options: DatasetOptions
    schema: Schema


def ingest(
    parts: Sequence[Part], options: DatasetOptions, limits: Limits, schema: Schema | None = None
) -> Ingested:
    """With `schema`, the files hold new samples, to be read as those of the fit were and then conformed."""
    wishes, budget = Wishes(options, schema), Budget(limits)
    with tempfile.TemporaryDirectory() as scratch:
        return _finish(read_parts(parts, wishes, budget, Path(scratch)), wishes, budget)


def ingest_json(path: Path, limits: Limits, schema: Schema | None = None) -> Ingested:
    """The body is a `JsonDataset`."""
    with formats.reading(_BODY, "json_records"):
        rows, options = _split(json_records.load(path, _BODY))
    wishes, budget = Wishes(options, schema), Budget(limits)
    budget.check_views(len(rows), _BODY)
    wishes.only = next(iter(rows)) if len(rows) == 1 else None
    upload = Upload()
    for name in list(rows):
        file = f"View {quoted(name)}"
        try:
            with formats.reading(file, "json_records"):
                upload.sources[name] = json_records.source(rows.pop(name), file, wishes.hints(name), budget)
        except InputError as error:
            error.where["view"] = name
            raise
    return _finish(upload, wishes, budget)


def _split(body: Any) -> tuple[dict[str, Any], DatasetOptions]:
    """The rows are kept from pydantic, which would go through them cell by cell."""
    if not isinstance(body, dict) or not isinstance(body.get("views"), dict) or not body["views"]:
        text = 'The body must be an object with `views`, such as {"views": {"a": [[1, 2], [3, 4]]}}.'
        raise InputError("invalid_options", text, parameter="views")
    views = {name: view if isinstance(view, dict) else {"data": view} for name, view in body["views"].items()}
    rows = {name: view.pop("data") for name, view in views.items() if "data" in view}
    for name, data in rows.items():
        if not isinstance(data, list):
            raise InputError("invalid_options", f"The view {quoted(name)} must be a list of rows.", view=name)
        first, names = next((row for row in data if row is not None), None), views[name].get("columns")
        # Beside rows with no names, a full list of names can only be theirs.
        if (
            isinstance(first, list)
            and isinstance(names, list)
            and list(map(type, names)) == [str] * len(first)
        ):
            views[name].setdefault("column_names", views[name].pop("columns"))
    try:
        options = DatasetOptions.model_validate(
            body | {"views": {k: v for k, v in views.items() if v or k not in rows}}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"][: 3 if problem["loc"][:1] == ("views",) else 1]))
        raise InputError("invalid_options", f"{place}: {problem['msg']}.", parameter=place) from None
    named = [
        *Wishes(options, None).side_files(),
        *([options.reference] if isinstance(options.reference, str) else []),
    ]
    for name in named:
        if name != options.reference or name not in rows:
            raise InputError(
                "invalid_options", f"{quoted(name)} names a file, but a JSON body has none: give a list."
            )
    return rows, options


def _finish(upload: Upload, wishes: Wishes, budget: Budget) -> Ingested:
    options, fitted = wishes.options, wishes.schema
    population = options.population or (fitted.population if fitted else None)
    try:
        link_tables = linking.take_tables(upload, options, budget)
        findings, sources = assemble(upload, wishes, budget)
        if fitted is not None and not findings.pieces:
            wanted = [name for source in fitted.sources.values() for name in source.used][:20]
            text = (
                f"The new samples have none of the fit's columns, such as: {', '.join(map(quoted, wanted))}."
            )
            raise InputError("missing_column", text if wanted else "There are no rows of data.")
        pa.default_memory_pool().release_unused()
        dataset = join(findings, population, fitted is not None, budget, options.is_unmapped)
        dataset = linking.attach(dataset, link_tables, options)
    except MemoryError:
        raise InputError("too_large", "The data needs more memory than there is.") from None
    summary = describe.summary(dataset, findings, fitted is not None)
    schema = describe.schema(dataset, findings, fitted.sources if fitted else sources, population)
    return Ingested(dataset, summary, options, schema)
