"""Views of a table that has one row a sample."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from viewfuse_engine.arrays import Floats
from viewfuse_engine.datasets import storage
from viewfuse_engine.datasets.piece import Keys, Piece
from viewfuse_engine.datasets.source import Budget, Table
from viewfuse_engine.datasets.tables import cells, text
from viewfuse_engine.datasets.tables.columns import Column
from viewfuse_engine.datasets.view import Columns


def matrix(table: Table, columns: Sequence[Column]) -> Floats:
    shape = len(columns[0].values), len(columns)
    joined = pa.Table.from_arrays([column.values for column in columns], [""] * len(columns))

    def rows(block: slice) -> Floats:
        batches = joined.slice(block.start, block.stop - block.start).to_batches()
        parts = [batch.to_tensor(null_to_nan=True).to_numpy() for batch in batches if len(batch)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    return storage.dense(shape, rows, lambda code, why, row, j: table.fault(code, why, row, columns[j].name))


def dense_piece(name: str, keys: Keys, table: Table, columns: Sequence[Column]) -> Piece:
    names = [column.name for column in columns]
    categories = {column.name: column.levels for column in columns if column.type == "category"}
    dates = [column.name for column in columns if column.type == "date"]
    is_bare = not table.named and not categories and not dates
    meaning = None if is_bare else Columns(names, categories, dates)
    return Piece(name, keys, matrix(table, columns), columns=meaning)


def text_piece(name: str, keys: Keys, column: str, texts: cells.Distinct, budget: Budget) -> Piece:
    """With a row for every row of the table."""
    counts, terms = text.count_terms(texts.values, min(text.MAX_TERMS, budget.limits.max_columns))
    budget.allow(8 * int(np.diff(counts.indptr) @ texts.counts()), keys.file)
    data = storage.compact(counts[texts.codes])
    return Piece(name, keys, data, columns=Columns(terms), open_ended=True, text_column=column)


def without_blank_texts(piece: Piece, texts: cells.Distinct) -> Piece:
    present = np.flatnonzero(texts.spread(list(map(bool, texts.values)), bool))
    return (
        piece
        if len(present) == len(texts.codes)
        else replace(piece, data=piece.data[present], present=present)
    )
