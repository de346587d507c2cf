"""Finds, in a prepared dense view, the cells that were missing or zero before it was prepared."""

import numpy as np

from viewfuse_engine.arrays import Floats
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.prepare.steps import Pipeline, Projection
from viewfuse_engine.prepare.table import Table


def cell_weights(view: Prepared, zero_weight: float) -> Floats | None:
    """0 for a missing cell, `zero_weight` for a number that was 0, else 1.

    None where the prepared columns are mixtures of the given ones, or were not made from a table.
    """
    steps = view.transform.steps if isinstance(view.transform, Pipeline) else []
    if not steps or not isinstance(table := steps[0], Table) or any(isinstance(s, Projection) for s in steps):
        return None
    given = view.view.data if isinstance(view.view.data, np.ndarray) else view.view.data.toarray()
    numbers = given if table.numbers.columns is None else given[:, table.numbers.columns]
    parts = [np.where(numbers == 0, np.float32(zero_weight), ~np.isnan(numbers))]
    parts += [np.repeat(given[:, [c.column]] >= 0, len(c.levels), axis=1) for c in table.categories]
    weights = np.hstack(parts, dtype=np.float32)
    # Splitting the signs doubles the columns.
    return np.tile(weights, view.data.shape[1] // weights.shape[1]) if weights.size else None
