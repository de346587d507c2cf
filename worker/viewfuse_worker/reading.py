"""Reads the files that came with a task."""

import tempfile
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from viewfuse_engine.datasets.ingest import Ingested, Part, ingest, ingest_json
from viewfuse_engine.datasets.options import DatasetOptions, Limits
from viewfuse_engine.datasets.schema import Schema
from viewfuse_engine.errors import InputError
from viewfuse_worker.task import Task


def uploaded(task: Task, schema: Schema | None) -> Ingested:
    """The spec names the stored files: a JSON `body`, or `parts` and perhaps their `options`."""
    spec = task.record.spec
    with tempfile.TemporaryDirectory() as pins:

        def fetch(file: dict[str, Any], name: object) -> Path:
            # A link of its own keeps the file if fetching the next one evicts it from a bucket's cache.
            path = Path(pins) / str(name)
            path.hardlink_to(task.files.local(file["folder"]) / file["key"])
            return path

        if "body" in spec:
            return ingest_json(fetch(spec["body"], "body"), limits(task), schema)
        options = _options(fetch(spec["options"], "options")) if spec["options"] else DatasetOptions()
        parts = [Part(part["name"], part["filename"], fetch(part, i)) for i, part in enumerate(spec["parts"])]
        return ingest(parts, options, limits(task), schema)


def limits(task: Task) -> Limits:
    return Limits(**{name: getattr(task.settings, name) for name in Limits.model_fields})


def _options(path: Path) -> DatasetOptions:
    try:
        return DatasetOptions.model_validate_json(path.read_text("utf-8-sig", errors="surrogateescape"))
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, ("options", *first["loc"])))
        raise InputError("invalid_request", f"{name}: {first['msg']}.", parameter=name) from None
