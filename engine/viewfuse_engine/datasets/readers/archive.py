"""Unpacks zip archives and compressed files into scratch files. No name in them becomes a path."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

import pyarrow as pa

from viewfuse_engine.datasets.readers.formats import reading
from viewfuse_engine.datasets.readers.request import Request
from viewfuse_engine.datasets.source import fault

MAX_MEMBERS = 10_000
_CLUTTER = re.compile(r"(^|/)(__MACOSX/|\.|_SUCCESS$|_metadata$|_common_metadata$|Thumbs\.db$|~\$)")


def decompress(request: Request) -> Request:
    """Gzip or Zstandard. Neither declares a size that can be trusted, so the bytes are counted."""
    with request.path.open("rb") as raw:
        codec = "gzip" if raw.read(1) == b"\x1f" else "zstd"
    path = request.scratch_file()
    with (
        reading(request.file, "compressed"),
        pa.input_stream(request.path, codec) as packed,
        path.open("wb") as out,
    ):
        while block := packed.read(1 << 22):
            request.budget.spend(len(block), request.file)
            out.write(block)
    return replace(request, path=path, file=re.sub(r"(?i)\.(gz|zst)$", "", request.file))


def members(request: Request) -> Iterator[tuple[PurePosixPath, Request]]:
    with reading(request.file, "archive"), zipfile.ZipFile(request.path) as archive:
        if len(archive.infolist()) > MAX_MEMBERS:
            raise fault("too_large", request.file, f"it holds more than the limit of {MAX_MEMBERS:,} files.")
        for member in sorted(archive.infolist(), key=lambda member: _natural(member.filename)):
            inner = PurePosixPath(member.filename.replace("\\", "/"))
            if member.is_dir() or _CLUTTER.search(str(inner)):
                continue
            if member.flag_bits & 1:
                raise fault("unsupported_format", request.file, "it has a password. Zip it without one.")
            path = request.scratch_file()
            with archive.open(member) as packed, path.open("wb") as out:
                shutil.copyfileobj(packed, out, 1 << 22)
            yield inner, replace(request, path=path, file=f"{request.file}/{inner}")


def _natural(name: str) -> str:
    """Sorts part-2 before part-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
