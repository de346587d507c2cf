"""Writes the caller's data as files that the service reads exactly."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viewfuse.indexing import CallerIndex, is_pandas

# Views by name, or paths, whose files then name the views.
Data = Mapping[str, Any] | Sequence[str | os.PathLike[str]] | str | os.PathLike[str]

# Above this, each file is streamed in a request of its own.
MULTIPART_BYTES = 32 << 20


@dataclass(frozen=True)
class Part:
    name: str
    filename: str
    path: Path


@dataclass(frozen=True)
class Packed:
    parts: list[Part]
    options: dict[str, Any]
    index: CallerIndex | None

    @property
    def small(self) -> bool:
        return sum(part.path.stat().st_size for part in self.parts) <= MULTIPART_BYTES

    @contextmanager
    def multipart(self) -> Iterator[list[tuple[str, Any]]]:
        with ExitStack() as opened:
            files = [
                (part.name, (part.filename, opened.enter_context(part.path.open("rb"))))
                for part in self.parts
            ]
            yield [*files, ("options", ("options.json", json.dumps(self.options).encode()))]


@contextmanager
def packed(data: Data, options: dict[str, Any]) -> Iterator[Packed]:
    if not isinstance(data, Mapping):
        paths = [data] if isinstance(data, str | os.PathLike) else data
        if not isinstance(paths, Sequence):
            raise TypeError(
                f"Give the views by name, as in {{'spend': ...}}, not a bare {type(data).__name__}."
            )
        yield Packed([Part("file", Path(path).name, Path(path)) for path in paths], options, None)
        return
    index = CallerIndex.of(data, options)
    with tempfile.TemporaryDirectory() as folder:
        parts = [
            _part(name, view, Path(folder) / str(number)) for number, (name, view) in enumerate(data.items())
        ]
        views = dict(options.get("views", {}))
        for name, ids in index.ids_by_view.items() if index else ():
            views[name] = {"ids": ids} | views.get(name, {})
        yield Packed(parts, options | {"views": views}, index)


def _part(name: str, view: Any, path: Path) -> Part:
    if isinstance(view, str | os.PathLike):
        return Part(name, Path(view).name, Path(view))
    with path.open("wb") as file:
        return Part(name, f"{name}.{_write(view, file)}", path)


def _write(view: Any, file: Any) -> str:
    """Gives the file's extension."""
    if hasattr(view, "tocsr"):
        import scipy.sparse

        scipy.sparse.save_npz(file, view.tocsr(), compressed=False)
        return "npz"
    if is_pandas(view) or hasattr(view, "__arrow_c_stream__"):
        import pyarrow.parquet

        pyarrow.parquet.write_table(_arrow(view), file)
        return "parquet"
    import numpy

    numpy.save(file, view, allow_pickle=False)
    return "npy"


def _arrow(view: Any) -> Any:
    import pyarrow

    frame = view.to_frame() if hasattr(view, "to_frame") else view
    if is_pandas(frame):
        return pyarrow.Table.from_pandas(frame.rename(columns=str), preserve_index=False)
    return pyarrow.table(frame)
