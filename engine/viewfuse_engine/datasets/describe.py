"""What is recorded of a finished dataset: its summary for users, and its schema for new samples."""

import numpy as np

from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.piece import Findings, Piece
from viewfuse_engine.datasets.schema import Schema, SourceSchema, ViewSchema
from viewfuse_engine.datasets.source import listed
from viewfuse_engine.datasets.summary import MAX_LISTED_COLUMNS, DatasetSummary, ViewSummary
from viewfuse_engine.datasets.view import View

_MAX_WARNINGS = 50


def summary(dataset: Dataset, findings: Findings, replaying: bool) -> DatasetSummary:
    n = len(dataset.ids)
    warnings = list(dict.fromkeys(findings.warnings + ([] if replaying else _warnings(dataset))))
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"There are {len(warnings) - _MAX_WARNINGS:,} more warnings."]
    return DatasetSummary(
        n_samples=n,
        views=[_view(view, piece, n) for view, piece in zip(dataset.views, findings.pieces, strict=True)],
        n_reference_classes=len(dataset.reference.classes) if dataset.reference else None,
        unmapped=bool(dataset.relations.id_prefixes),
        n_links=0 if dataset.relations.links is None else dataset.relations.links.nnz // 2,
        has_main_graph=dataset.relations.main_graph is not None,
        warnings=warnings,
        described_columns=[c for piece in findings.described for c in piece.column_summaries][
            :MAX_LISTED_COLUMNS
        ],
        dropped=findings.dropped[:MAX_LISTED_COLUMNS],
    )


def _view(view: View, piece: Piece, n: int) -> ViewSummary:
    return ViewSummary.of(
        view,
        coverage=len(view.rows) / n,
        file=piece.keys.file,
        id_column=piece.keys.id_column,
        read_as=piece.notes + ["a sample with no rows has zeros"] * piece.absent_is_zero,
        columns=piece.column_summaries,
    )


def _warnings(dataset: Dataset) -> list[str]:
    n, warnings = len(dataset.ids), []
    covered = np.zeros(n, bool)
    for view in dataset.views:
        covered[view.rows] = True
        if 2 * len(view.rows) < n and not dataset.relations.id_prefixes:
            warnings.append(f"Only {len(view.rows):,} of the {n:,} samples have the view '{view.name}'.")
        if not view.sparse and len(view.rows) > 1 and (names := _constant_columns(view)):
            warnings.append(f"In the view '{view.name}', these columns never vary: {listed(names)}.")
        if view.columns is not None and view.columns.categories and view.data.shape[1] == 1:
            warnings.append(
                f"The view '{view.name}' is one category. If it holds known labels, name it as `reference`."
            )
    if _end_alike(dataset.views):
        warnings.append(
            "Every view ends with the same column. If it holds labels, set `reference_column` to -1."
        )
    if not covered.all():
        warnings.append(f"{n - covered.sum():,} samples have no view at all, and will be labelled -1.")
    return warnings


def _end_alike(views: list[View]) -> bool:
    if len(views) < 2 or any(view.sparse for view in views) or np.ptp(last := views[0].data[:, -1]) == 0:
        return False
    return all(np.array_equal(last, view.data[:, -1]) for view in views[1:])


def _constant_columns(view: View) -> list[str]:
    def still(data: Floats) -> Ints:
        return np.flatnonzero(~(np.fmax.reduce(data) > np.fmin.reduce(data)))

    # Most columns vary within the first rows, so few need a pass over all of them.
    suspects = still(view.data[:200])
    groups = [suspects[start : start + 16] for start in range(0, len(suspects), 16)]
    names = view.feature_names
    return [names[j] for group in groups for j in group[still(view.data[:, group])]]


def schema(
    dataset: Dataset, findings: Findings, sources: dict[str, SourceSchema], population: str | None
) -> Schema:
    views = {
        view.name: ViewSchema(
            view.kind, view.data.shape[1], view.sparse, view.columns, piece.open_ended, piece.text_column
        )
        for view, piece in zip(dataset.views, findings.pieces, strict=True)
    }
    return Schema(sources, views, population)
