"""MATLAB files: version 5 to 7 through SciPy, and version 7.3, which is HDF5, through h5py."""

import struct
import zlib
from typing import Any

import h5py
import numpy as np
import scipy.io
import scipy.sparse as sp

from viewfuse_engine.datasets.readers import hdf5, variables
from viewfuse_engine.datasets.readers.request import Request
from viewfuse_engine.datasets.source import Grid, Sources
from viewfuse_engine.datasets.storage import SPARSE_DENSITY

_HEADER_BYTES = 128
_COMPRESSED = 15
_NUMERIC = ("double", "single", "logical", "int", "uint")


def read(request: Request) -> Sources:
    with request.path.open("rb") as stream:
        is_hdf5 = stream.read(10) == b"MATLAB 7.3"
    if is_hdf5:
        with hdf5.opened(request) as file:
            names = [name for name in file if not name.startswith("#")]
            found = {name: None if request.ignored(name) else _new(file[name], request) for name in names}
    else:
        _count_unpacked(request)
        with request.path.open("rb") as stream:
            loaded = scipy.io.loadmat(stream, spmatrix=False)
        found = {name: _old(value) for name, value in loaded.items() if not name.startswith("__")}
    return variables.sort(_without_structs(found), request, either_way=True)


def _without_structs(found: dict[str, Any]) -> dict[str, Any]:
    """The fields of a struct count as variables."""
    flat = {name: value for name, value in found.items() if not isinstance(value, dict)}
    for name, value in found.items():
        if isinstance(value, dict):
            fields = _without_structs(value)
            flat |= {f"{name}.{key}" if key in flat else key: item for key, item in fields.items()}
    return flat


def _old(value: Any) -> Any:
    if sp.issparse(value):
        return value
    if value.dtype.names:
        return {name: _old(value[name].item()) for name in value.dtype.names} if value.size == 1 else None
    if value.dtype.kind == "O":
        return [_old(item) for item in value.ravel(order="F")]
    if value.dtype.kind == "U":
        texts = [text.rstrip() for text in value.ravel().tolist()]
        return texts if len(texts) > 1 else "".join(texts)
    return value


def _new(node: Any, request: Request) -> Any:
    kind = hdf5.text(node.attrs.get("MATLAB_class", ""))
    if isinstance(node, h5py.Group):
        if "MATLAB_sparse" not in node.attrs:
            return {name: _new(child, request) for name, child in node.items()} if kind == "struct" else None
        starts = hdf5.array(node["jc"], request)
        data, rows = (
            hdf5.array(node[key], request) if key in node else np.zeros(0, int) for key in ("data", "ir")
        )
        return sp.csc_array((data, rows, starts), shape=(int(node.attrs["MATLAB_sparse"]), len(starts) - 1))
    if node.attrs.get("MATLAB_empty"):
        return "" if kind == "char" else None
    # MATLAB writes column by column, so HDF5 shows every array transposed.
    data = hdf5.array(node, request).T
    if kind == "cell":
        return [_new(node.file[reference], request) for reference in data.ravel(order="F")]
    if kind == "char":
        texts = ["".join(map(chr, row)).rstrip() for row in data.tolist()]
        return texts if len(texts) > 1 else texts[0]
    if not kind.startswith(_NUMERIC) or data.dtype.names:
        return None
    if data.ndim == 2 and min(data.shape) > 100 and np.count_nonzero(data) <= SPARSE_DENSITY * data.size:
        # At once, so that only one such matrix is ever held dense.
        return Grid(file=request.file, data=sp.csr_array(data.T).T)
    return data


def _count_unpacked(request: Request) -> None:
    """SciPy unpacks a variable whatever its size, so it is first unpacked piece by piece and counted."""
    with request.path.open("rb") as stream:
        order = "<" if stream.read(_HEADER_BYTES).endswith(b"IM") else ">"
        while tag := stream.read(8):
            kind, size = struct.unpack(f"{order}II", tag)
            end, unpacker = stream.tell() + size, zlib.decompressobj()
            while kind == _COMPRESSED and (block := stream.read(min(1 << 14, end - stream.tell()))):
                request.budget.spend(len(unpacker.decompress(block)), request.file)
            stream.seek(end)
