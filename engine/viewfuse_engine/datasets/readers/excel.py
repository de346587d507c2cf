"""Excel workbooks, through calamine: a table a sheet."""

import re
import zipfile
from typing import Any

import python_calamine as calamine

from viewfuse_engine.datasets.readers import layout as layouts
from viewfuse_engine.datasets.readers import values
from viewfuse_engine.datasets.readers.request import Hints, Request
from viewfuse_engine.datasets.source import Skipped, Source, Sources, Table
from viewfuse_engine.datasets.tables import spelling

# What calamine holds for every cell of a sheet's rectangle, filled or not.
_CELL_BYTES = 32
_NOTES_SHEET = re.compile(
    r"(?i)read ?me|notes?|about|info|cover|instructions|legend|(data )?dictionary|metadata"
)


def read(request: Request) -> Sources:
    _check_extent(request)
    found: Sources = {}
    with request.path.open("rb") as stream:
        book = calamine.load_workbook(stream)
        for sheet in book.sheets_metadata:
            file = f"{request.file}, sheet {sheet.name!r}"
            if request.ignored(sheet.name):
                found[sheet.name] = Skipped(file=file, reason="it is in `ignore`")
            elif sheet.visible != calamine.SheetVisibleEnum.Visible:
                found[sheet.name] = Skipped(file=file, reason="it is hidden")
            elif sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                content = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                rows = content.to_python(skip_empty_area=False, empty_as_none=True)
                found[sheet.name] = _table(file, rows, request.hints(sheet.name))
    notes = [name for name, table in found.items() if isinstance(table, Table) and _holds_notes(name, table)]
    if len(notes) < sum(isinstance(table, Table) for table in found.values()):
        found |= {
            name: Skipped(file=found[name].file, reason="it holds notes, not a table") for name in notes
        }
    return found


def _holds_notes(name: str, table: Table) -> bool:
    rows, width = table.shape
    all_text = all(column.type == "string" for column in table.columns.values())
    return rows == 0 or (rows < 5 and width == 1 and all_text) or (width <= 2 and _is_cover(name, table))


def _is_cover(name: str, table: Table) -> bool:
    has_ids = table.named and any(map(spelling.names_an_id, table.columns))
    return bool(_NOTES_SHEET.fullmatch(name.strip())) and not has_ids and table.shape[0] < 20


def _table(file: str, rows: list[list[Any]], hints: Hints) -> Source:
    left = min((next((j for j, v in enumerate(row) if v is not None), len(row)) for row in rows), default=0)
    rows = [row[left:] for row in rows]
    if not rows or not rows[0]:
        return Skipped(file=file, reason="it is empty")
    top = next(i for i, row in enumerate(rows) if any(value is not None for value in row))
    reach = max(top, hints.options.skip_rows or 0) + layouts.HEAD_ROWS
    head = [
        [values.text(value).strip() for value in row] if i >= top else []
        for i, row in enumerate(rows[:reach])
    ]
    layout = layouts.find(head, hints)
    layout.require_certain(file)
    names = layout.names(len(rows[0]))
    data = rows[layout.first_data :]
    columns = {name: values.column([row[j] for row in data]) for j, name in enumerate(names)}
    return Table(
        file=file,
        columns=columns,
        named=layout.header is not None,
        locate=lambda row: (file, layout.first_data + row + 1),
        spreadsheet=True,
        notes=layout.notes,
    )


def _check_extent(request: Request) -> None:
    """One value in a far corner takes a few bytes to store and gigabytes to load."""
    with zipfile.ZipFile(request.path) as archive:
        for name in archive.namelist():
            rows, letters, tail = 0, {b""}, b""
            with archive.open(name) as stream:
                while block := stream.read(1 << 22):
                    cells = re.findall(rb"""\sr=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""", tail + block)
                    letters.update(letter for letter, _ in cells)
                    rows, tail = max([rows, *(int(row) for _, row in cells)]), block[-200:]
            last = max(letters, key=lambda letter: (len(letter), letter))
            columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
            request.budget.allow(rows * columns * _CELL_BYTES, request.file)
