"""HDF5: AnnData (.h5ad), MuData (.h5mu), or plain arrays. It never follows a link to another file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from viewfuse_engine.datasets.readers import variables
from viewfuse_engine.datasets.readers.request import Request
from viewfuse_engine.datasets.source import Grid, Skipped, Source, Sources, fault, unique_names

_OUTSIDE = "it takes data from another file. Save it with all its data inside."


def read(request: Request) -> Sources:
    with opened(request) as file:
        if "mod" in file:
            return {name: _modality(name, file, request) for name in file["mod"]}
        if "obs" in file and "var" in file:
            return {"": _anndata(file, request.file, request)}
        arrays = {name: array(node, request) for name, node in file.items() if isinstance(node, h5py.Dataset)}
    texts = {
        name: list(map(text, value.ravel())) for name, value in arrays.items() if value.dtype.kind == "O"
    }
    return variables.sort(arrays | texts, request, either_way=False)


@contextmanager
def opened(request: Request) -> Iterator[h5py.File]:
    with h5py.File(request.path, "r", locking=False) as file:
        if file.visititems_links(lambda _, link: isinstance(link, h5py.ExternalLink) or None):
            raise fault("unsupported_format", request.file, _OUTSIDE)
        yield file


def array(node: h5py.Dataset, request: Request) -> Any:
    if node.is_virtual or node.external:
        raise fault("unsupported_format", request.file, _OUTSIDE)
    request.budget.spend(node.nbytes, request.file)
    return np.asarray(node[()])


def text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _modality(name: str, file: h5py.File, request: Request) -> Source:
    label = f"{request.file}, modality {name!r}"
    if request.ignored(name):
        return Skipped(file=label, reason="it is in `ignore`")
    grid = _anndata(file["mod"][name], label, request)
    if "obs" in file and (shared := _columns(file["obs"], request)):
        rows = pc.index_in(grid.ids, _index(file["obs"], request))
        grid.annotations = {key: column.take(rows) for key, column in shared.items()} | grid.annotations
    return grid


def _anndata(group: h5py.Group, label: str, request: Request) -> Grid:
    if not isinstance(group["obs"], h5py.Group):
        raise fault(
            "unsupported_format", label, "it is from anndata before 0.7. Save it with a later version."
        )
    if "X" not in group:
        raise fault("unsupported_format", label, "it has no matrix X. Put the layer to cluster in X.")
    grid = variables.grid(_matrix(group["X"], request), label, request)
    grid.ids = _index(group["obs"], request)
    grid.names = unique_names(_index(group["var"], request).to_pylist())
    if grid.shape != (len(grid.ids), len(grid.names)):
        raise fault("unreadable_file", label, "the shape of X does not match obs and var.")
    grid.annotations = _columns(group["obs"], request)
    grid.notes.append("the matrix X, with ids from obs and column names from var")
    return grid


def _matrix(node: Any, request: Request) -> Any:
    if isinstance(node, h5py.Dataset):
        return array(node, request)
    by_column = text(node.attrs["encoding-type"]) == "csc_matrix"
    parts = tuple(array(node[key], request) for key in ("data", "indices", "indptr"))
    return (sp.csc_array if by_column else sp.csr_array)(parts, shape=tuple(node.attrs["shape"]))


def _index(frame: h5py.Group, request: Request) -> pa.Array:
    return _column(frame[text(frame.attrs["_index"])], request).cast(pa.string())


def _columns(frame: h5py.Group, request: Request) -> dict[str, pa.Array]:
    return {name: _column(frame[name], request) for name in map(text, frame.attrs.get("column-order", ()))}


def _column(node: Any, request: Request) -> pa.Array:
    if isinstance(node, h5py.Dataset):
        values = array(node, request)
        if "categories" in node.attrs:
            return _column(node.file[node.attrs["categories"]], request).take(
                pa.array(values, mask=values < 0)
            )
        return (
            pa.array(list(map(text, values)), pa.string()) if values.dtype.kind in "OS" else pa.array(values)
        )
    if "codes" in node:
        codes = array(node["codes"], request)
        return _column(node["categories"], request).take(pa.array(codes, mask=codes < 0))
    values, missing = _column(node["values"], request), array(node["mask"], request)
    return values.take(pa.array(np.arange(len(values)), mask=missing))
