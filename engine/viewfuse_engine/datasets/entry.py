"""One table or matrix of an upload, with all that has been asked of it and found out about it."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from viewfuse_engine.datasets.options import ViewOptions
from viewfuse_engine.datasets.schema import SourceSchema
from viewfuse_engine.datasets.source import Grid, Table


@dataclass(eq=False)
class Entry:
    name: str
    source: Table | Grid
    # The options that its views share, and each view's own.
    shared: ViewOptions
    views: dict[str, ViewOptions]
    # Set when new samples are read.
    fitted: SourceSchema | None = None

    # From options or side files. One from a file may start with a header.
    given_ids: pa.Array | None = None
    given_names: pa.Array | None = None
    id_column: str | None = None
    # Saved row numbers, each with its first value.
    counters: dict[str, int] = field(default_factory=dict)
    is_edge_list: bool = False

    # What the schema keeps: the options of each view, made explicit, and how numbers and dates were written.
    explicit: dict[str, dict[str, Any]] = field(default_factory=dict)
    decimal: str | None = None
    day_first: bool | None = None

    @property
    def is_long(self) -> bool:
        return any(view.pivot or view.aggregate for view in self.views.values())

    @property
    def is_graph(self) -> bool:
        return any(view.kind == "graph" for view in self.views.values())
