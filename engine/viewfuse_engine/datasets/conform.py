"""Gives new samples the columns of a fit."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.schema import Schema
from viewfuse_engine.datasets.view import View


def conform(
    dataset: Dataset,
    schema: Schema,
    view_names: Sequence[str],
    fitted_ids_by_graph_view: Mapping[str, pa.Array],
) -> tuple[list[View], list[str]]:
    given = {view.name: view for view in dataset.views}
    return [
        given.get(name)
        or View(name, "features", np.empty((0, schema.widths[name]), np.float32), np.arange(0))
        for name in view_names
    ], []
