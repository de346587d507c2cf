"""Makes a new dataset in which one wide view is cut into views of related columns."""

from dataclasses import replace

import numpy as np

from viewfuse_engine.analysis.grouping import group_columns
from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.options import ColumnType
from viewfuse_engine.datasets.schema import Cut, Schema
from viewfuse_engine.datasets.summary import MAX_LISTED_COLUMNS, ColumnSummary, DatasetSummary, ViewSummary
from viewfuse_engine.datasets.view import View
from viewfuse_engine.monitor import Monitor


def construct_views(
    dataset: Dataset,
    summary: DatasetSummary,
    schema: Schema,
    name: str,
    n_views: int | None,
    monitor: Monitor,
) -> tuple[Dataset, DatasetSummary, Schema]:
    """The new views take the place of the view `name`. All else stays as it is."""
    at = [view.name for view in dataset.views].index(name)
    wide, groups = dataset.views[at], group_columns(dataset.views[at], n_views, monitor)
    names = _free_names(name, len(groups), schema)
    cut = Cut(schema, name, dict(zip(names, groups, strict=True)))
    parts = [wide.cut(part, columns) for part, columns in cut.columns.items()]
    described = [_summary(part, summary.views[at]) for part in parts]
    read = {
        part.name: replace(schema.views[name], width=part.data.shape[1], columns=part.columns)
        for part in parts
    }
    return (
        replace(dataset, views=[*dataset.views[:at], *parts, *dataset.views[at + 1 :]]),
        summary.model_copy(update={"views": [*summary.views[:at], *described, *summary.views[at + 1 :]]}),
        replace(schema, views=schema.views | read, cut=cut),
    )


def _free_names(stem: str, count: int, schema: Schema) -> list[str]:
    names = (f"{stem}_{number}" for number in range(1, count + len(schema.views) + 1))
    return [name for name in names if name not in schema.views][:count]


def _summary(part: View, whole: ViewSummary) -> ViewSummary:
    assert part.columns
    names, levels = part.columns.names[:MAX_LISTED_COLUMNS], part.columns.categories
    missing = np.zeros(len(names), int) if part.sparse else np.isnan(part.data[:, : len(names)]).sum(axis=0)
    types: dict[str, ColumnType] = dict.fromkeys(levels, "category")
    types.update((name, "date") for name in part.columns.dates)
    columns = [
        ColumnSummary(
            name=name,
            type=types.get(name, "number"),
            n_missing=count,
            n_levels=len(levels.get(name, ())) or None,
        )
        for name, count in zip(names, missing, strict=True)
    ]
    shape = {"n_features": part.data.shape[1], "n_values": part.data.size, "columns": columns}
    read_as = [*whole.read_as, f"related columns of the view '{whole.name}'"]
    return whole.model_copy(update=shape | {"name": part.name, "read_as": read_as})
