"""Bytes to text."""

import codecs
import shutil
from dataclasses import replace
from itertools import islice

import charset_normalizer

from viewfuse_engine.datasets.readers.request import Request
from viewfuse_engine.datasets.source import fault

# What Windows and Excel write. Western text is the commonest, so it wins a tie.
_CANDIDATES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030", "cp950"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def as_utf8(request: Request, encoding: str | None) -> tuple[Request, str]:
    """A UTF-8 copy of a file that is in another encoding, and the name of that encoding."""
    encoding = encoding or _guess(request)
    path = request.scratch_file()
    try:
        with (
            request.path.open(encoding=encoding, newline="") as text,
            path.open("w", 1 << 20, "utf-8") as out,
        ):
            shutil.copyfileobj(text, out)
    except (LookupError, ValueError):
        reason = f"it cannot be read as {encoding} text. Save it as UTF-8, or set `encoding`."
        raise fault("unreadable_file", request.file, reason) from None
    return replace(request, path=path), codecs.lookup(encoding).name


def _guess(request: Request) -> str:
    with request.path.open("rb") as stream:
        sample, candidates = stream.read(1 << 16), _WIDE
        if b"\0" not in sample and not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            stream.seek(0)
            sample = b"".join(islice((line for line in stream if not line.isascii()), 500))
            candidates = _CANDIDATES
    matches = charset_normalizer.from_bytes(sample, cp_isolation=candidates, threshold=0.5)
    best = min(matches, key=lambda m: m.chaos - 0.05 * ("cp1252" in m.could_be_from_charset), default=None)
    if best is None:
        text = "it is binary data in no known format. If it is text, save it as UTF-8 or set `encoding`."
        raise fault("unsupported_format", request.file, text)
    return "cp1252" if "cp1252" in best.could_be_from_charset else best.encoding
