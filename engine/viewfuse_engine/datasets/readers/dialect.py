"""How a text file separates its cells. CleverCSV finds the delimiter."""

import csv
import re
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import clevercsv

from viewfuse_engine.datasets.source import fault
from viewfuse_engine.datasets.tables import dates

csv.field_size_limit(1 << 26)

_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_COMMENT = re.compile(r"#(\s|$|#)|%|```")
_NUMBER = re.compile(r"[-+]?\.?\d[\d.]*([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoting: bool = True
    escape: str | None = None
    # Whether spaces pad the cells, which Arrow's parser cannot allow for.
    padded: bool = False

    @property
    def note(self) -> str:
        return f"text separated by {_NAMES.get(self.delimiter, repr(self.delimiter))}"

    def records(self, lines: Iterable[str], file: str, skipped: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Each record with the number of its first line. An empty line has no cells."""
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quoting else csv.QUOTE_NONE
        reader = csv.reader(
            (f"{' '.join(line.split())}\n" for line in lines) if self.delimiter == " " else lines,
            delimiter=self.delimiter,
            quoting=quoting,
            escapechar=self.escape,
            skipinitialspace=self.padded and self.delimiter != " ",
            strict=True,
        )
        line = skipped + 1
        try:
            for cells in reader:
                yield line, cells
                line = skipped + reader.line_num + 1
        except csv.Error:
            text = (
                'a quotation mark is not closed, or has text after it. Inside a quoted cell, write it as "".'
            )
            raise fault("malformed_row", file, text, line) from None


def count_comments(lines: list[str]) -> int:
    """How many of the first lines are comments, or Excel's `sep=`."""
    is_comment = [bool(_COMMENT.match(line)) or _declared([line]) is not None for line in lines]
    return is_comment.index(False) if False in is_comment else len(lines)


def sniff(lines: list[str], delimiter: str | None, pairs: bool) -> Dialect:
    """`pairs` says that words separated by spaces are cells, as in an edge list."""
    delimiter = delimiter or _declared(lines)
    body = [line for line in lines[count_comments(lines) :] if line.strip()]
    # A few rows are enough, and the sniffer is slow on long ones.
    sample = "".join(f"{line[:1000].rstrip()}\n" for line in body[:40]).replace("\0", "")
    found = clevercsv.Sniffer().sniff(sample, delimiters=[delimiter] if delimiter else list(",;\t|"))
    sniffed = found.delimiter if found is not None else ""
    if delimiter is None:
        # With no clear dialect, as in rows cut short, the mark that is on most lines is the best guess.
        marks = {mark: sum(mark in line for line in body) for mark in "\t;,"}
        usual = max(marks, key=marks.__getitem__)
        is_plain = re.match(rf"[^ ]*{usual}", body[0]) and 2 * marks[usual] > len(body)
        delimiter = sniffed or (usual if is_plain else " " if _is_spaced(body, pairs) else "\t")
    padded = delimiter == " " or f'{delimiter} "' in sample
    dialect = Dialect(delimiter, padded=padded)
    if found is not None and found.escapechar == "\\" and not _is_valid(dialect, body):
        return replace(dialect, escape="\\")
    return dialect if delimiter != "\t" or _is_valid(dialect, body) else replace(dialect, quoting=False)


def _declared(lines: list[str]) -> str | None:
    found = re.fullmatch(r'"?sep=([\t!#-~])"?[\s,;]*', lines[0])
    return found[1] if found else None


def _is_spaced(body: list[str], pairs: bool) -> bool:
    rows = list(csv.reader((" ".join(line.split()) for line in body[-20:][1:] or body), delimiter=" "))
    width = statistics.mode(map(len, rows))
    even = [row for row in rows if len(row) == width]
    if width < 2 or 2 * len(even) <= len(rows) or any(dates.is_date(" ".join(row)) for row in even):
        return False
    numeric = all(any(map(_NUMBER.fullmatch, row)) for row in even)
    return pairs or numeric or all('" "' in line for line in body[:5])


def _is_valid(dialect: Dialect, body: list[str]) -> bool:
    try:
        # The last lines may be the start of a quoted cell that goes on.
        list(islice(csv.reader(body, delimiter=dialect.delimiter, strict=True), max(50, len(body) // 2)))
    except csv.Error:
        return False
    return True
