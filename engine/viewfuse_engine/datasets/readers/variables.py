"""Sorts the free-named arrays of a MATLAB, NumPy or HDF5 file into views, labels, ids and the rest."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from viewfuse_engine.datasets.readers.request import Request
from viewfuse_engine.datasets.source import Grid, Labels, Skipped, Sources, Table, fault, unique_names

LABEL_NAMES = re.compile(
    r"(?i)y|gt|gnd|truth|ground_?truth|(true_?)?labels?|class(es)?|targets?|reference|y_?true"
)
_ID_NAMES = re.compile(r"(?i)(sample_?)?ids?|sample_?names|obs_names")
_BOOKKEEPING = re.compile(r"(?i).*(mask|missing|fold|split|index|indices|idx|indicator|present).*")
_VIEW_NAMES = re.compile(r"(?i)view_?(names?|meaning)")
_CELL_NAMES = re.compile(r"(?i)x|data|fea|features?|views?")


def grid(data: Any, file: str, request: Request, stored_sparse: bool | None = None) -> Grid:
    """Checks a matrix from a file. A vector is one column."""
    if data.dtype.kind not in "biuf":
        raise fault("unsupported_format", file, f"it holds {data.dtype.name} values, not real numbers.")
    if data.ndim not in (1, 2):
        text = f"its shape is {data.shape}. A view is a matrix: reshape it to one row a sample."
        raise fault("unsupported_format", file, text)
    request.budget.check_either_way(data.shape, file)
    if hasattr(data, "check_format"):
        # SciPy trusts the indices, and reads out of bounds where they are wrong.
        data.check_format(full_check=True)
    stored_sparse = sp.issparse(data) if stored_sparse is None else stored_sparse
    return Grid(file=file, data=data.reshape(-1, 1) if data.ndim == 1 else data, stored_sparse=stored_sparse)


def records(data: np.ndarray[Any, Any], file: str) -> Table:
    """An array of text, or one with named fields."""
    if data.dtype.names:
        return Table(file=file, columns={name: pa.array(data[name].tolist()) for name in data.dtype.names})
    columns = data.reshape(len(data), -1).astype(str).T
    return Table(
        file=file, columns={str(j): pa.array(c.tolist()) for j, c in enumerate(columns)}, named=False
    )


def sort(variables: dict[str, Any], request: Request, either_way: bool) -> Sources:
    """A variable is an array, a `Grid`, text, a list of these (a cell array), or None where it is none."""
    found: Sources = {}
    ignored = [name for name in variables if request.ignored(name)]
    kept = {name: value for name, value in variables.items() if name not in ignored}
    views = _views(kept, request)
    lengths = {length for _, view in views.values() for length in view.shape}
    ids = None
    for name in variables:
        file = f"{request.file}, variable {name!r}"
        vector = _vector(kept.get(name))
        if any(name == variable for variable, _ in views.values()):
            continue
        if vector is not None and _ID_NAMES.fullmatch(name):
            ids = vector
        elif vector is not None and LABEL_NAMES.fullmatch(name) and len(vector) in lengths:
            found[name] = Labels(file=file, values=vector)
        else:
            found[name] = Skipped(
                file=file, reason="it is in `ignore`" if name in ignored else "it is not a view"
            )
    for source in [*(view for _, view in views.values()), *found.values()]:
        source.ids = ids
    for _, view in views.values():
        view.either_way = either_way
    return {name: view for name, (_, view) in views.items()} | found


def _views(variables: dict[str, Any], request: Request) -> dict[str, tuple[str, Grid]]:
    """Each view with the variable that it came from. Beside a cell array of views, other matrices are not."""

    def wanted(name: str) -> bool:
        return bool(request.hints(name).named_in_options)

    def view(value: Any, label: str) -> Grid:
        file = f"{request.file}, variable {label!r}"
        if isinstance(value, Grid):
            return grid(value.data, file, request, value.stored_sparse)
        return grid(value, file, request)

    cells = {
        name: value
        for name, value in variables.items()
        if isinstance(value, list) and any(map(_is_matrix, value)) and all(map(_is_numeric, value))
        if not _BOOKKEEPING.fullmatch(name)
    }
    cells = {name: cell for name, cell in cells.items() if _CELL_NAMES.fullmatch(name)} or cells
    titles = next((value for name, value in variables.items() if _VIEW_NAMES.fullmatch(name)), None)
    views = {}
    for name, cell in cells.items():
        names = [f"{name}_{i + 1}" for i in range(len(cell))]
        if len(cells) == 1 and isinstance(titles, list) and [type(t) for t in titles] == [str] * len(cell):
            names = unique_names(
                title.strip() or default for title, default in zip(titles, names, strict=True)
            )
        for i, (title, value) in enumerate(zip(names, cell, strict=True)):
            if not request.ignored(title):
                views[title] = name, view(value, f"{name}{{{i + 1}}}")
    plain = [name for name, value in variables.items() if _is_numeric(value)]
    matrices = [
        name for name in plain if _is_matrix(variables[name]) and not _is_aside(name, variables[name])
    ]
    chosen = [name for name in plain if wanted(name) or (name in matrices and not cells)]
    for name in chosen or ([] if cells or len(plain) != 1 else plain):
        views[name] = name, view(variables[name], name)
    return views


def _is_numeric(value: Any) -> bool:
    return isinstance(value, Grid) or (hasattr(value, "dtype") and value.dtype.kind in "biufc")


def _is_matrix(value: Any) -> bool:
    return _is_numeric(value) and sum(length > 1 for length in value.shape) > 1


def _is_aside(name: str, value: Any) -> bool:
    return bool(_BOOKKEEPING.fullmatch(name)) or _one_hot(name, value) is not None


def _one_hot(name: str, value: Any) -> Any:
    if LABEL_NAMES.fullmatch(name) and isinstance(value, np.ndarray) and value.ndim == 2:
        rows = value if len(value) >= value.shape[1] else value.T
        if np.isin(rows, (0, 1)).all():
            return np.where(rows.sum(axis=1) == 1, rows.argmax(axis=1), np.nan)
    return None


def _vector(value: Any) -> pa.Array | None:
    """Labels or ids: a vector, a one-hot matrix, a cell of texts, or a cell with a copy for each view."""
    if isinstance(value, list) and value:
        return pa.array(value) if all(isinstance(item, str) for item in value) else _vector(value[0])
    if _is_matrix(value):
        value = _one_hot("y", value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufUS" and value.size > 1:
        flat = value.ravel()
        return pa.array(np.char.decode(flat).tolist() if flat.dtype.kind == "S" else flat.tolist())
    return None
