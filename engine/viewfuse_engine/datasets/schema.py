"""How a dataset was read, so that new samples can be read in the same way."""

from dataclasses import dataclass, replace
from typing import Any

from viewfuse_engine.arrays import Ints
from viewfuse_engine.datasets.view import Columns, Kind
from viewfuse_engine.stored import storable


@storable("source_schema")
@dataclass(frozen=True, eq=False)
class SourceSchema:
    """One table or matrix. The options are `ViewOptions`, with all that was worked out made explicit."""

    # For a table: all its columns, in the file's order.
    names: list[str] | None
    width: int
    options: dict[str, Any]
    views: dict[str, dict[str, Any]]
    named: bool = False
    id_column: str | None = None
    transposed: bool = False
    decimal: str | None = None

    @property
    def used(self) -> list[str]:
        """The columns that went into views, in the file's order."""
        used = {name for view in self.views.values() for name in view.get("columns", ())}
        return [name for name in self.names or () if name in used]


@storable("view_schema")
@dataclass(frozen=True, eq=False)
class ViewSchema:
    kind: Kind
    width: int
    sparse: bool
    columns: Columns | None = None
    # Whether its columns are terms or items, so that a column not given is zero.
    open_ended: bool = False
    # The column whose words it counts.
    text_column: str | None = None


@storable("cut")
@dataclass(frozen=True, eq=False)
class Cut:
    """The columns of each view that was constructed from `view`, of a dataset with `schema`."""

    schema: "Schema"
    view: str
    columns: dict[str, Ints]


@storable("schema")
@dataclass(frozen=True, eq=False)
class Schema:
    sources: dict[str, SourceSchema]
    views: dict[str, ViewSchema]
    population: str | None = None
    cut: Cut | None = None

    def source(self, name: str) -> SourceSchema | None:
        """New rows may be named after the upload of the fit, or after one view that was cut from it."""
        if name in self.sources:
            return self.sources[name]
        for source in self.sources.values():
            if name in source.views:
                return replace(source, views={name: source.views[name]})
        return None
