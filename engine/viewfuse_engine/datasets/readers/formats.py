"""Tells a file's format by its first bytes, and calls the reader."""

import errno
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import PurePosixPath

from viewfuse_engine.datasets.readers import delimited
from viewfuse_engine.datasets.readers.request import Request
from viewfuse_engine.datasets.source import Sources, fault
from viewfuse_engine.errors import InputError

_SERVER_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EMFILE)
_TITLES = {
    "archive": "a zip archive",
    "arrow": "Arrow",
    "compressed": "compressed data",
    "delimited": "delimited text",
    "excel": "an Excel workbook",
    "hdf5": "HDF5",
    "json_records": "JSON",
    "matlab": "a MATLAB file",
    "matrix_market": "Matrix Market",
    "numpy_files": "a NumPy file",
    "parquet": "Parquet",
}
_SIGNATURES = {
    b"\x93NUMPY": "numpy_files",
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"MATLAB 5.0": "matlab",
    b"MATLAB 7.3": "matlab",
    b"\x89HDF": "hdf5",
    b"MuData (format": "hdf5",
    b"%%MatrixMarket": "matrix_market",
    b"\x1f\x8b": "compressed",
    b"\x28\xb5\x2f\xfd": "compressed",
}
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "it is an old .xls workbook, or one with a password. Save it as .xlsx or CSV.",
    b"%PDF-": "it is a PDF document. Export the table as CSV.",
    **dict.fromkeys(
        [b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"],
        "it is a pickle, which can run code and is never opened. Save it as Parquet or .npy.",
    ),
    **dict.fromkeys(
        [b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"], "it is a web page or XML, not a table."
    ),
    b"version https://git-lfs": "it is a Git LFS pointer, not the data. Run `git lfs pull`.",
}
_BY_SUFFIX = {
    ".npy": "numpy_files",
    ".npz": "numpy_files",
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".xlsx": "excel",
    ".mat": "matlab",
    ".mtx": "matrix_market",
    ".h5": "hdf5",
    ".h5ad": "hdf5",
    ".h5mu": "hdf5",
    ".zip": "archive",
}


def detect(request: Request) -> str:
    with request.path.open("rb") as stream:
        start = stream.read(256)
    if not start:
        raise fault("empty_file", request.file, "the file is empty.")
    for signature, reason in _REFUSED.items():
        if start.startswith(signature):
            raise fault("unsupported_format", request.file, reason)
    found = next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), None)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        found = _kind_of_zip(request)
    suffix = PurePosixPath(request.file).suffix.lower()
    claimed = _BY_SUFFIX.get(suffix)
    if found is None and claimed is not None:
        text = f"it is named {suffix} but is not {_TITLES[claimed]}. It is damaged, or has the wrong ending."
        raise fault("unreadable_file", request.file, text)
    opening = start.translate(None, b"\0\xef\xbb\xbf\xff\xfe \t\r\n")
    is_json = suffix in (".json", ".jsonl", ".ndjson") or opening.startswith((b'{"', b"[{", b"[["))
    return found or ("json_records" if is_json else "delimited")


def _kind_of_zip(request: Request) -> str:
    with reading(request.file, "archive"), zipfile.ZipFile(request.path) as archive:
        members = archive.infolist()
    # No member is ever read past its declared size.
    request.budget.spend(sum(member.file_size for member in members), request.file)
    names = [member.filename for member in members]
    if "xl/workbook.xml" in names:
        return "excel"
    is_npz = names and all(name.endswith(".npy") and "/" not in name for name in names)
    return "numpy_files" if is_npz else "archive"


def read(request: Request, format_name: str) -> Sources:
    # Text is the usual case and its sniffer is slow to import, so a warm worker has it already.
    reader = delimited if format_name == "delimited" else import_module(f"{__package__}.{format_name}")
    with reading(request.file, format_name):
        return reader.read(request)


@contextmanager
def reading(file: str, format_name: str) -> Iterator[None]:
    """Libraries fail on damaged files with exceptions of every class, whose text may hold our paths."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise fault("too_large", file, "it needs more memory than there is.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _SERVER_FAULTS:
            raise
        text = f"it cannot be read as {_TITLES[format_name]}. It is cut short or damaged."
        raise fault("unreadable_file", file, text) from error
