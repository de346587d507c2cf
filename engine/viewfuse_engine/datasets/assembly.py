"""The steps from what was read to what is joined: shape, identify, orient and build each entry."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from viewfuse_engine.datasets import building, matrices, orientation, shaping
from viewfuse_engine.datasets.entry import Entry
from viewfuse_engine.datasets.parts import Upload
from viewfuse_engine.datasets.piece import Findings, Keys, KnownLabels
from viewfuse_engine.datasets.readers import values
from viewfuse_engine.datasets.readers.variables import LABEL_NAMES
from viewfuse_engine.datasets.schema import SourceSchema
from viewfuse_engine.datasets.source import Budget, Grid, Labels, Table, fault, listed, quoted
from viewfuse_engine.datasets.tables import cells, spelling
from viewfuse_engine.datasets.tables.selection import Names
from viewfuse_engine.datasets.wishes import READING, Wishes
from viewfuse_engine.errors import InputError


def assemble(upload: Upload, wishes: Wishes, budget: Budget) -> tuple[Findings, dict[str, SourceSchema]]:
    """Empties `upload`, so that each source is freed once its views are made."""
    findings, options = Findings(), wishes.options
    wishes.check_names(upload.sources)
    for skipped in upload.skipped:
        findings.drop(skipped.file, None, skipped.reason)
    _take_given_labels(upload, wishes, findings)
    entries = [_entry(name, upload, wishes) for name in list(upload.sources)]
    for entry in entries:
        with _naming(entry):
            findings.warnings += entry.source.warnings
            shaping.shape(entry, options, budget, findings)
    for entry in entries:
        with _naming(entry):
            shaping.identify(entry, entries, options)
    for entry in [entry for entry in entries if _holds_labels(entry, entries, wishes)]:
        entries.remove(entry)
        findings.labels += [_labels(entry, budget)] if wishes.schema is None else []
    counts = [labels.keys.n for labels in findings.labels if labels.keys.ids is None]
    turned: dict[Entry, str] = {}
    # The lengths of unmapped views say nothing about each other.
    for together in [[entry] for entry in entries] if options.is_unmapped else [entries]:
        turned |= orientation.decide(together, counts)
    schemas = {}
    while entries:
        entry = entries.pop(0)
        with _naming(entry):
            schemas[entry.name] = _build(entry, turned.pop(entry, None), wishes, budget, findings)
    if wishes.schema is None:
        _require_named_columns(wishes, findings)
    return findings, schemas


@contextmanager
def _naming(entry: Entry) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.where.setdefault("view", entry.name)
        raise
    except (
        pa.ArrowInvalid,
        pa.ArrowNotImplementedError,
        pa.ArrowTypeError,
        UnicodeError,
        OverflowError,
    ) as error:
        text = "a column is damaged, or of a type that does not suit its use."
        raise fault("unsupported_column", entry.source.file, text) from error


def _listed(given: list[Any] | str | None, upload: Upload) -> pa.Array | None:
    if given is None or isinstance(given, str):
        return upload.lists.get(given or "")
    return cells.as_text(values.column(given))


def _take_given_labels(upload: Upload, wishes: Wishes, findings: Findings) -> None:
    """Labels in the options, or else those that containers hold."""
    found = {name: source for name, source in upload.sources.items() if isinstance(source, Labels)}
    for name in found:
        del upload.sources[name]
    options = wishes.options
    if isinstance(options.reference, list):
        found = {"reference": Labels(file="`reference`", values=values.column(options.reference))}
    elif options.reference is not None or wishes.schema is not None:
        return
    for name, labels in list(found.items())[1:]:
        findings.drop(
            labels.file, None, f"the labels are taken from {next(iter(found))!r}, not from {name!r}"
        )
    for name, labels in list(found.items())[:1]:
        ids = labels.ids if options.ids is None else _listed(options.ids, upload)
        ids = cells.as_text(ids) if ids is not None and len(ids) == len(labels.values) else None
        keys = Keys(name, labels.file, len(labels.values), ids)
        findings.labels.append(KnownLabels(keys, cells.as_text(labels.values)))


def _entry(name: str, upload: Upload, wishes: Wishes) -> Entry:
    source = upload.sources.pop(name)
    assert isinstance(source, Table | Grid)
    fitted = _fitted(name, source, wishes)
    shared, beside = wishes.shared(name, fitted), upload.beside.get(name, {})
    entry = Entry(name, source, shared, wishes.views(name, fitted), fitted)
    entry.given_ids = beside.get("ids") if shared.ids is None else _listed(shared.ids, upload)
    if entry.given_ids is None and source.ids is None:
        entry.given_ids = _listed(wishes.options.ids, upload)
    names = shared.column_names
    entry.given_names = beside.get("column_names") if names is None else _listed(names, upload)
    return entry


def _fitted(name: str, source: Table | Grid, wishes: Wishes) -> SourceSchema | None:
    """Which of the fit's files this is: by its name, or else by its columns."""
    if wishes.schema is None or name == wishes.options.reference or wishes.fitted(name) is not None:
        return wishes.fitted(name)
    given = set(map(spelling.folded, source.columns)) if isinstance(source, Table) and source.named else set()
    alike = [
        fitted
        for fitted in wishes.schema.sources.values()
        if fitted.named and fitted.used and given >= set(map(spelling.folded, fitted.used))
    ]
    if len(alike) != 1:
        text = f"The fit has nothing called {quoted(name)}. Name it as one of: {listed(wishes.schema.sources, 20)}."
        raise InputError("unknown_view", text, view=name, file=source.file)
    return alike[0]


def _holds_labels(entry: Entry, entries: list[Entry], wishes: Wishes) -> bool:
    if wishes.options.reference is not None:
        return entry.name == wishes.options.reference
    source = entry.source
    width = len(shaping.value_columns(entry, source)) if isinstance(source, Table) else min(source.shape)
    is_plain = len(entries) > 1 and width == 1 and not wishes.knows(entry.name)
    return is_plain and bool(LABEL_NAMES.fullmatch(entry.name))


def _labels(entry: Entry, budget: Budget) -> KnownLabels:
    if isinstance(grid := entry.source, Grid):
        entry.source = matrices.as_table(
            matrices.transposed(grid, "") if grid.shape[0] == 1 else grid, budget
        )
    table = entry.source
    assert isinstance(table, Table)
    names = shaping.value_columns(entry, table)
    if entry.shared.reference_column is not None:
        names = [Names(table.columns, table.file).one(entry.shared.reference_column, "reference_column")]
    if len(names) != 1:
        text = f"it has {len(names)} columns that could hold the labels. Name one as its `reference_column`."
        raise table.fault("invalid_options", text)
    return KnownLabels(building.keys_of(entry), cells.as_text(table.columns[names[0]]))


def _build(
    entry: Entry, turned: str | None, wishes: Wishes, budget: Budget, findings: Findings
) -> SourceSchema:
    source, id_column = entry.source, entry.id_column
    names = list(source.columns) if isinstance(source, Table) else None
    if (
        isinstance(source, Table)
        and not entry.is_edge_list
        and (turned or shaping.holds_links(entry, source))
    ):
        entry.source, entry.id_column = shaping.as_grid(entry, source, findings), None
    if turned and isinstance(entry.source, Grid):
        entry.source = matrices.transposed(entry.source, turned)
        entry.source.ids = (
            source.ids if source.ids is not None and entry.source.ids is None else entry.source.ids
        )
    building.build(entry, wishes.options, budget, findings)
    kept = entry.shared.model_dump(include=set(READING), exclude_defaults=True)
    if entry.day_first is not None:
        kept["day_first"] = entry.day_first
    named = isinstance(source, Table) and source.named
    width = entry.source.shape[1]
    return SourceSchema(names, width, kept, entry.explicit, named, id_column, bool(turned), entry.decimal)


def _require_named_columns(wishes: Wishes, findings: Findings) -> None:
    options = wishes.options
    missing = [("describe_columns", ref) for ref in options.describe_columns if ref not in findings.matched]
    if options.reference_column is not None and not findings.labels:
        missing.append(("reference_column", options.reference_column))
    for option, ref in missing:
        text = f"`{option}` names {quoted(ref)}, which no table has."
        raise InputError("unknown_column", text, parameter=option, column=ref)
