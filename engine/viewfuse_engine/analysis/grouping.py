"""Groups the related columns of one wide view, so that each group can be a view of its own.

Two columns are as related as the square of their rank correlation. That similarity is never formed: each
column's loadings on the leading components give it as an inner product, so the cost is linear in the columns.
"""

import numpy as np
import scipy.sparse as sp

from viewfuse_engine import solvers
from viewfuse_engine.analysis.partitions import membership
from viewfuse_engine.analysis.ranks import ranked
from viewfuse_engine.analysis.reports import MAX_CONSTRUCTED_VIEWS
from viewfuse_engine.analysis.sampling import draw
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.datasets.view import View
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor

MAX_ROWS, MIN_ROWS, MAX_CELLS = 20_000, 500, 4_000_000
COMPONENTS = 24


def group_columns(view: View, n_groups: int | None, monitor: Monitor) -> list[Ints]:
    """Every column is in one group. The largest group comes first."""
    monitor.tick("relating columns")
    size = int(np.clip(MAX_CELLS * len(view.rows) // max(view.data.size, 1), MIN_ROWS, MAX_ROWS))
    table = ranked(view.take(draw(view.rows, size)))
    values = _unit_columns(table.values)
    varying = solvers.rows.squared_norms(values.T) > 0
    columns, owners = np.unique(table.columns[varying], return_inverse=True)
    if len(columns) < (n_groups or 2):
        message = (
            f"View '{view.name}' has {len(columns)} columns that vary: too few for {n_groups or 2} views."
        )
        raise InputError("too_few_columns", message, view=view.name)
    profiles = _profiles(values[:, np.flatnonzero(varying)], owners, n_groups or 2)
    monitor.tick("grouping columns")
    found = solvers.lloyd.kmeans(*_spectral(profiles, n_groups), seed=0, monitor=monitor).labels
    # Constant and very rare columns say nothing of where they belong.
    groups = np.full(view.data.shape[1], np.bincount(found).argmax())
    groups[columns] = found
    members = [np.flatnonzero(groups == group) for group in np.unique(found)]
    return sorted(members, key=lambda group: (-len(group), group[0]))


def _unit_columns(values: Matrix) -> Matrix:
    """Centred, unless that would fill a sparse matrix."""
    if not sp.issparse(values):
        present = ~np.isnan(values)
        mean = np.nansum(values, axis=0, dtype=np.float64) / np.maximum(present.sum(axis=0), 1)
        values = np.where(present & (np.abs(values - mean) > 1e-6), values - mean, 0)
    return solvers.rows.unit_rows(values.astype(np.float32).T).T


def _profiles(values: Matrix, owners: Ints, least: int) -> Floats:
    """A row for each column, such that the product of two rows is their squared correlation."""
    scores = values @ solvers.reduction.principal_axes(values, COMPONENTS)
    strengths = solvers.rows.squared_norms(scores.T)
    # A component weaker than one column is noise (Kaiser's rule).
    kept = max(least, np.count_nonzero(strengths > 1))
    loadings = values.T @ (scores / np.sqrt(strengths))[:, :kept]
    first, second = np.triu_indices(loadings.shape[1])
    products = loadings[:, first] * loadings[:, second] * np.where(first == second, 1, np.float32(2**0.5))
    # The levels of a category together count as one column.
    levels = membership(owners, int(owners.max()) + 1).T
    return ((levels @ products) / np.sqrt(levels.sum(axis=1))[:, None]).astype(np.float32)


def _spectral(profiles: Floats, n_groups: int | None) -> tuple[Floats, int]:
    """Coordinates for k-means, and the number of groups: if not given, where the eigenvalues fall most."""
    degrees = profiles @ profiles.sum(axis=0)
    normalised = profiles / np.sqrt(degrees + 0.1 * degrees.mean())[:, None]
    vectors = normalised @ solvers.reduction.principal_axes(normalised, MAX_CONSTRUCTED_VIEWS + 1)
    values = solvers.rows.squared_norms(vectors.T)
    falls = -np.diff(values, append=0)[1:MAX_CONSTRUCTED_VIEWS]
    n_groups = n_groups or (2 + int(falls.argmax()) if len(falls) else 2)
    return solvers.rows.unit_rows((vectors / np.sqrt(values))[:, :n_groups]), n_groups
