"""Views joined on their samples."""

from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from viewfuse_engine import stored
from viewfuse_engine.arrays import Ints
from viewfuse_engine.datasets.relations import NO_RELATIONS, Relations
from viewfuse_engine.datasets.view import View


@stored.storable("reference")
@dataclass(frozen=True, eq=False)
class Reference:
    """Known labels, for scoring only. `codes` index `classes`, with -1 where a sample has none."""

    codes: Ints
    classes: list[str]


@dataclass(frozen=True, eq=False)
class Dataset:
    ids: pa.Array
    views: list[View]
    reference: Reference | None = None
    # Columns that are profiled per cluster but never fitted.
    described: View | None = None
    # Whether the ids are only row numbers.
    positional: bool = False
    # Columns left out for being empty. To a model that has them, they are missing cells, not missing columns.
    blank_columns: list[str] = field(default_factory=list)
    relations: Relations = NO_RELATIONS

    def own_ids(self, view: View) -> pa.Array:
        """Of the view's rows, as its file gave them."""
        return pc.utf8_slice_codeunits(
            self.ids.take(view.rows), len(self.relations.id_prefixes.get(view.name, ""))
        )

    def save(self, folder: Path) -> None:
        # Every job reads them, and unpacking would take five times as long as the rest of that.
        pq.write_table(
            pa.table({"id": self.ids}), folder / "ids.parquet", use_dictionary=False, compression="none"
        )
        stored.save({name: value for name, value in vars(self).items() if name != "ids"}, folder, "data")

    @classmethod
    def load(cls, folder: Path) -> "Dataset":
        ids = pq.ParquetFile(folder / "ids.parquet").read()["id"].combine_chunks()
        return cls(ids, **stored.load(folder, "data"))
