"""Parquet."""

import pyarrow as pa
import pyarrow.parquet as pq

from viewfuse_engine.datasets.readers.arrow import as_table
from viewfuse_engine.datasets.readers.request import Request
from viewfuse_engine.datasets.source import Sources

# A long run of one value packs into almost nothing, so each value counts for at least this.
_VALUE_BYTES = 4


def read(request: Request) -> Sources:
    metadata = pq.read_metadata(request.path)
    request.budget.check_either_way((metadata.num_rows, metadata.num_columns), request.file)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        chunks = map(group.column, range(group.num_columns))
        size = sum(max(chunk.total_uncompressed_size, _VALUE_BYTES * chunk.num_values) for chunk in chunks)
        request.budget.spend(size, request.file)
    # As dictionaries, so that one long text repeated a million times is held once.
    texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
    with pq.ParquetFile(request.path, metadata=metadata, read_dictionary=texts) as file:
        table: pa.Table = file.read()
    return {"": as_table(table, request, "Parquet")}
