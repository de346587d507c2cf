"""From a matrix in a file to a view."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from viewfuse_engine.arrays import Matrix
from viewfuse_engine.datasets import features, graphs, storage
from viewfuse_engine.datasets.options import ViewOptions
from viewfuse_engine.datasets.piece import Findings, Keys, Piece
from viewfuse_engine.datasets.source import Budget, Grid, Table, fault
from viewfuse_engine.datasets.tables.selection import Names
from viewfuse_engine.datasets.view import Columns
from viewfuse_engine.errors import InputError


def transposed(grid: Grid, why: str) -> Grid:
    return replace(
        grid,
        data=grid.data.T,
        ids=None if grid.names is None else pa.array(grid.names, pa.string()),
        names=None if grid.ids is None else grid.ids.to_pylist(),
        annotations={},
        locate=None,
        transposed=not grid.transposed,
        notes=[*grid.notes, f"transposed, {why}"],
    )


def as_table(grid: Grid, budget: Budget) -> Table:
    data = grid.data
    if sp.issparse(data):
        budget.allow(data.dtype.itemsize * data.shape[0] * data.shape[1], grid.file)
        data = data.toarray()
    data = data.astype(data.dtype.newbyteorder("=") if data.dtype.kind in "iu" else float, copy=False)
    names = grid.names or map(str, range(data.shape[1]))
    columns = {name: pa.array(column) for name, column in zip(names, data.T, strict=True)}
    return Table(
        file=grid.file, columns=columns, named=grid.names is not None, ids=grid.ids, notes=grid.notes
    )


def piece(name: str, grid: Grid, keys: Keys, asked: ViewOptions, budget: Budget, findings: Findings) -> Piece:
    grid = _selected(grid, asked)

    def cell_fault(code: str, text: str, row: int, column: int) -> InputError:
        if grid.transposed:
            return fault(code, grid.file, text, column + 1, str(row if keys.ids is None else keys.ids[row]))
        file, line = grid.locate(row) if grid.locate else (grid.file, row + 1)
        return fault(code, file, text, line, grid.names[column] if grid.names else str(column))

    if sp.issparse(grid.data):
        data = storage.sparse(grid.data, cell_fault)
    else:
        data = storage.dense(grid.shape, lambda rows: grid.data[rows], cell_fault)
    found = Piece(name, keys, data, absent_is_zero=asked.absent == "zero", notes=list(grid.notes))
    if asked.kind == "graph" or (asked.kind is None and _is_graph(grid, data, findings)):
        return _graph(found, asked, cell_fault)
    found = replace(found, columns=None if grid.names is None else Columns(grid.names))
    found = features.settled(found, asked.sparse, budget, grid.stored_sparse)
    return replace(found, open_ended=sp.issparse(found.data) and grid.names is not None)


def _selected(grid: Grid, asked: ViewOptions) -> Grid:
    if asked.columns is None and not asked.exclude:
        return grid
    names = Names(grid.names or map(str, range(grid.shape[1])), grid.file)
    excluded = set(names.many(asked.exclude, "exclude"))
    kept = [
        name
        for name in (names.many(asked.columns, "columns") if asked.columns else names.names)
        if name not in excluded
    ]
    places = {name: j for j, name in enumerate(names.names)}
    data = sp.csc_array(grid.data) if sp.issparse(grid.data) else grid.data
    return replace(grid, data=data[:, [places[name] for name in kept]], names=kept if grid.names else None)


def _is_graph(grid: Grid, data: Matrix, findings: Findings) -> bool:
    if not (graphs.is_symmetric(data) and graphs.has_links(data)):
        if data.shape[0] == data.shape[1] >= 30:
            text = "it is square, and was read as features. If it holds links between samples, set `kind`."
            findings.warnings.append(f"{grid.file}: {text}")
        return False
    if graphs.may_be_distances(data):
        text = (
            "it is symmetric with a zero diagonal, so it could hold distances or similarities. For similarities "
            "set `kind` to 'graph'. For distances set it to 'features', or turn them into similarities."
        )
        raise fault("ambiguous_matrix", grid.file, text)
    return True


def _graph(found: Piece, asked: ViewOptions, cell_fault: storage.CellFault) -> Piece:
    """A node whose row is all NaN is absent. Any other NaN is no link."""
    data, square = found.data, found.data.shape[0] == found.data.shape[1]
    present = None
    if not sp.issparse(data):
        gaps = np.isnan(data)
        present = np.flatnonzero(~gaps.all(axis=1)) if square and gaps.any() else None
        data = data if present is None else data[np.ix_(present, present)]
        data = np.nan_to_num(data)
    data = storage.to_sparse(data)
    data.data[np.isnan(data.data)] = 0
    if len(negative := np.flatnonzero(data.data < 0)):
        row, column = storage.place(data, int(negative[0]))
        row, column = (row, column) if present is None else (int(present[row]), int(present[column]))
        text = f"the link has the negative weight {data.data[negative[0]]:g}. Weights must be 0 or more."
        raise cell_fault("negative_weight", text, row, column)
    data = graphs.undirected(data, asked.directed) if square else data
    return replace(found, kind="graph", data=data, present=present, notes=[*found.notes, "a matrix of links"])
