"""How a dataset was read, so that new samples can be read in the same way."""

from dataclasses import dataclass

from viewfuse_engine.stored import storable


@storable("schema")
@dataclass(frozen=True, eq=False)
class Schema:
    widths: dict[str, int]
