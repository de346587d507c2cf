"""From the uploaded files to named tables and matrices."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import pyarrow as pa

from viewfuse_engine.datasets import matrices, stacking
from viewfuse_engine.datasets.options import ViewOptions
from viewfuse_engine.datasets.readers import archive, formats
from viewfuse_engine.datasets.readers.request import Hints, Request
from viewfuse_engine.datasets.source import (
    Budget,
    Grid,
    Labels,
    Skipped,
    Source,
    Sources,
    Table,
    fault,
    listed,
)
from viewfuse_engine.datasets.tables import cells, spelling
from viewfuse_engine.datasets.wishes import Wishes
from viewfuse_engine.errors import InputError

_SHARD = re.compile(r"part[-_.]?\d+([-_.].*)?")
_PROSE = re.compile(
    r"(?i)(readme|licen[cs]e|citation|changelog|copying)\b.*|.*\.(md|pdf|png|jpe?g|html|docx?|py|ipynb)"
)
# Lists that lie beside a matrix, by their ending or, as 10x Genomics writes them, their name.
_SIDE_FILES = {
    "ids": re.compile(r"(?P<stem>.+)\.(docs|ids)|(?P<prefix>.*)barcodes\.tsv"),
    "column_names": re.compile(r"(?P<stem>.+)\.terms|(?P<prefix>.*)(features|genes)\.tsv"),
}


@dataclass(frozen=True)
class Part:
    """`name` is that of the multipart part. `filename` is the user's text, and is never used as a path."""

    name: str
    filename: str
    path: Path


@dataclass
class Upload:
    sources: Sources = field(default_factory=dict)
    # Side files, by the name that an option gives them.
    lists: dict[str, pa.Array] = field(default_factory=dict)
    # Side files found unasked: by source, then by the option that they stand for.
    beside: dict[str, dict[str, pa.Array]] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class _File:
    name: str
    # Where it lies in the upload, with the ending of any compression removed.
    inner: PurePosixPath
    request: Request
    format: str
    # The part that it came in.
    part: str

    @property
    def aliases(self) -> tuple[str, ...]:
        return str(self.inner), self.inner.name, f"{self.inner.name}.gz", self.name


def read_parts(parts: Sequence[Part], wishes: Wishes, budget: Budget, scratch: Path) -> Upload:
    if not parts:
        raise InputError("no_views", "No file was uploaded. Send one file part for each view.")
    upload = Upload()
    files = [file for part in parts for file in _files(part, wishes, budget, scratch, upload)]
    for name in wishes.side_files():
        side = _side_file(name, files)
        upload.lists[name] = _list(side)
    files = [file for file in files if not any(file is _side_file(name, files) for name in upload.lists)]
    files = _with_own_names(_without_lists_beside(files, upload))
    if isinstance(labels := wishes.options.reference, str):
        side = _side_file(labels, files)
        files = [replace(file, name=labels) if file is side else file for file in files]
    names = {file.name for file in files} - {labels if isinstance(labels, str) else None}
    if len(names) == 1 and all(file.format not in ("excel", "matlab") for file in files):
        wishes.only = next(iter(names))
    _gather(files, wishes, upload)
    return upload


def _files(part: Part, wishes: Wishes, budget: Budget, scratch: Path, upload: Upload) -> Iterator[_File]:
    filename = _printable(part.filename.replace("\\", "/").rpartition("/")[2]) or _printable(part.name)
    request = Request(part.path, filename, budget, scratch, wishes.hints, wishes.ignored)
    request, format_name = _opened(request)
    inner = PurePosixPath(request.file)
    is_anonymous = part.name in ("file", "files")
    name = _name_of(inner, "part") if is_anonymous else _printable(part.name)
    if format_name != "archive":
        if wishes.ignored(filename):
            upload.skipped.append(Skipped(file=filename, reason="it is in `ignore`"))
        else:
            yield _File(name, inner, request, format_name, name)
        return
    found = []
    for inner, member in archive.members(request):
        if wishes.ignored(str(inner)) or wishes.ignored(inner.name) or _PROSE.fullmatch(inner.name):
            reason = "it is not data" if _PROSE.fullmatch(inner.name) else "it is in `ignore`"
            upload.skipped.append(Skipped(file=member.file, reason=reason))
            continue
        member, format_name = _opened(member)
        if format_name == "archive":
            raise fault("unsupported_format", member.file, "it is a zip inside a zip. Upload it by itself.")
        inner = inner.with_name(PurePosixPath(member.file).name)
        found.append(_File(_name_of(inner, name), inner, member, format_name, name))
    is_single = (
        len({file.name for file in found}) == 1 and not is_anonymous and not wishes.knows(found[0].name)
    )
    yield from (replace(file, name=name) if is_single else file for file in found)


def _opened(request: Request) -> tuple[Request, str]:
    if (format_name := formats.detect(request)) != "compressed":
        return request, format_name
    request = archive.decompress(request)
    if (format_name := formats.detect(request)) == "compressed":
        raise fault("unsupported_format", request.file, "it is compressed twice.")
    return request, format_name


def _printable(text: str) -> str:
    return spelling.clean("".join(letter if letter.isprintable() else "_" for letter in text[:255]))


def _name_of(inner: PurePosixPath, otherwise: str) -> str:
    """The stem; but the shards of a table are named after their folder."""
    if not _SHARD.fullmatch(inner.stem):
        return _printable(inner.stem)
    return _printable(
        next((folder for folder in reversed(inner.parent.parts) if "=" not in folder), otherwise)
    )


def _with_own_names(files: list[_File]) -> list[_File]:
    """a/data.csv and b/data.csv are two views, not two parts of one."""
    folders: dict[str, set[PurePosixPath]] = {}
    for file in files:
        folders.setdefault(file.name, set()).add(file.inner.parent)
    return [
        replace(file, name=_printable(".".join([*file.inner.parent.parts[-1:], file.name])))
        if len(folders[file.name]) > 1 and not _SHARD.fullmatch(file.inner.stem)
        else file
        for file in files
    ]


def _side_file(name: str, files: list[_File]) -> _File:
    for rank in range(4):
        if len(found := [file for file in files if file.aliases[rank] == name]) == 1:
            return found[0]
    text = f"The options name a file '{name}', which matches no single one of: {listed((f.inner for f in files), 20)}."
    raise InputError("unknown_file", text, file=name)


def _without_lists_beside(files: list[_File], upload: Upload) -> list[_File]:
    matrices = {
        file.inner.with_suffix(""): file for file in files if file.format in ("matrix_market", "numpy_files")
    }
    rest = []
    for file in files:
        for option, pattern in _SIDE_FILES.items():
            if found := pattern.fullmatch(file.inner.name):
                matrix = matrices.get(file.inner.parent / (found["stem"] or f"{found['prefix']}matrix"))
                if matrix is not None:
                    upload.beside.setdefault(matrix.inner.as_posix(), {})[option] = _list(file)
                    break
        else:
            rest.append(file)
    return rest


def _list(file: _File) -> pa.Array:
    """A side file's first column, with its header if it has one: only the length it must have can tell."""
    hints = Hints(ViewOptions(header=False, skip_rows=0), frozenset([0]))
    found = formats.read(replace(file.request, hints=lambda _: hints), file.format)
    source = next((source for source in found.values() if isinstance(source, Table | Grid)), None)
    if source is None or 0 in source.shape:
        raise fault("empty_file", file.request.file, "it lists nothing.")
    table = matrices.as_table(source, file.request.budget) if isinstance(source, Grid) else source
    columns = list(table.columns.values())
    # A series saved by pandas or R has its row numbers first.
    values = cells.as_text(columns[len(columns) == 2 and columns[0][0].as_py() == ""])
    end = len(values)
    while end and not values[end - 1].as_py():
        end -= 1
    return values[:end]


def _gather(files: list[_File], wishes: Wishes, upload: Upload) -> None:
    """Reads each file. What comes under one name from parts of one name is stacked."""
    shards: dict[tuple[str, str], list[Source]] = {}
    for file in files:
        if file.name != file.part:
            wishes.container[file.name] = file.part
        found = _read(file, wishes)
        upload.skipped += [source for source in found.values() if isinstance(source, Skipped)]
        views = [name for name, source in found.items() if isinstance(source, Table | Grid)]
        if not views:
            raise fault("no_views", file.request.file, "it holds no table or matrix of numbers.")
        for inner, source in found.items():
            is_whole = views == [inner] and not (inner and wishes.knows(inner))
            if not isinstance(source, Skipped):
                shards.setdefault((file.name, file.name if is_whole else _printable(inner)), []).append(
                    source
                )
        if beside := upload.beside.pop(file.inner.as_posix(), None):
            upload.beside[file.name] = beside
    names = [name for _, name in shards]
    for (container, name), sources in shards.items():
        name = f"{container}.{name}" if name != container and names.count(name) > 1 else name
        if name != container:
            wishes.container[name] = container
        upload.sources[name] = stacking.stacked(sources)
    views = [name for name, source in upload.sources.items() if not isinstance(source, Labels)]
    views = [name for name in views if name != wishes.options.reference]
    wishes.only = views[0] if len(views) == 1 else None


def _read(file: _File, wishes: Wishes) -> Sources:
    def hints(inner: str) -> Hints:
        if inner:
            wishes.container.setdefault(inner, file.name)
        known = bool(inner) and wishes.knows(inner)
        return replace(wishes.hints(inner if known else file.name), named_in_options=known)

    return formats.read(replace(file.request, hints=hints), file.format)
