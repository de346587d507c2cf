"""Finds the columns that an option names."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from viewfuse_engine.datasets.source import fault, listed, quoted
from viewfuse_engine.datasets.tables import spelling


class Names:
    def __init__(self, names: Iterable[str], file: str) -> None:
        self.names = list(names)
        self.file = file
        self._exact = set(self.names)

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {spelling.folded(name): name for name in reversed(self.names)}

    def find(self, ref: str | int) -> str | None:
        if isinstance(ref, int):
            return self.names[ref] if -len(self.names) <= ref < len(self.names) else None
        return ref if ref in self._exact else self._folded.get(spelling.folded(ref))

    def one(self, ref: str | int, option: str) -> str:
        if (name := self.find(ref)) is None:
            raise self._unknown(ref, option)
        return name

    def matching(self, ref: str | int) -> list[str]:
        if (name := self.find(ref)) is not None or isinstance(ref, int):
            return [] if name is None else [name]
        if span := re.fullmatch(r"(-?\d{1,9})?:(-?\d{1,9})?", ref):
            return self.names[int(span[1] or 0) : int(span[2] or len(self.names))]
        return [name for name in self.names if fnmatchcase(name.casefold(), ref.casefold())]

    def many(self, refs: Iterable[str | int], option: str) -> list[str]:
        found: list[str] = []
        for ref in refs:
            if not (names := self.matching(ref)):
                raise self._unknown(ref, option)
            found += names
        return list(dict.fromkeys(found))

    def _unknown(self, ref: str | int, option: str) -> Exception:
        text = f"`{option}` names {quoted(ref)}, which matches no column. They are: {listed(self.names, 20)}."
        error = fault("unknown_column", self.file, text)
        error.where |= {"column": ref, "parameter": option}
        return error
