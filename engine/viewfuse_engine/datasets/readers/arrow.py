"""Arrow IPC files and streams, which Feather files are too."""

import struct

import pyarrow as pa

from viewfuse_engine.datasets.readers import nested
from viewfuse_engine.datasets.readers.request import Request
from viewfuse_engine.datasets.source import Sources, Table

_FILE_START = b"ARROW1\0\0"


def read(request: Request) -> Sources:
    content = pa.memory_map(str(request.path)).read_buffer()
    is_file = content[:8].to_pybytes() == _FILE_START
    request.budget.spend(_unpacked_size(content, is_file), request.file)
    table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(content).read_all()
    request.budget.check_either_way(table.shape, request.file)
    table.validate(full=True)
    return {"": as_table(table, request, "Arrow")}


def as_table(table: pa.Table, request: Request, format_name: str) -> Table:
    columns = list(zip(table.column_names, table.columns, strict=True))
    # pandas stores its index last, and an unnamed one under a name of its own.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    columns.sort(key=lambda column: column[0] not in index)
    columns = [("" if name == "__index_level_0__" else name, column) for name, column in columns]
    flat = nested.flattened(columns, request.file, request.budget)
    named_index = index[0] if len(index) == 1 and isinstance(index[0], str) and index[0] in flat else None
    return Table(file=request.file, columns=flat, index=named_index, notes=[format_name])


def _unpacked_size(content: pa.Buffer, is_file: bool) -> int:
    """Arrow has no call for this, so the sizes are read from the messages (Message.fbs and File.fbs)."""
    if is_file:
        footer = content[len(content) - 10 - struct.unpack_from("<i", content, len(content) - 10)[0] :]
        root = _follow(footer, 0)
        blocks = [
            offset for slot in (2, 3) for offset in _first_fields(footer, _field(footer, root, slot), 24)
        ]
        messages = [pa.ipc.read_message(content[offset:]) for offset in blocks]
    else:
        messages = list(pa.ipc.MessageReader.open_stream(content))[1:]
    total = 0
    for message in messages:
        meta = message.metadata
        batch = _follow(meta, _field(meta, _follow(meta, 0), 2))
        if message.type == "dictionary":
            batch = _follow(meta, _field(meta, batch, 1))
        if not _field(meta, batch, 3):
            total += len(message.body)
            continue
        # A compressed buffer starts with its unpacked length. An empty one shares its offset with the next.
        starts = {
            start for start in _first_fields(meta, _field(meta, batch, 2), 16) if start < len(message.body)
        }
        total += sum(max(0, struct.unpack_from("<q", message.body, start)[0]) for start in starts)
    return total


def _follow(flat: pa.Buffer, at: int) -> int:
    return at + struct.unpack_from("<I", flat, at)[0]


def _field(flat: pa.Buffer, table: int, slot: int) -> int:
    """Where a flatbuffer table holds a field; 0 if it has none."""
    slots = table - struct.unpack_from("<i", flat, table)[0]
    if 4 + 2 * slot >= struct.unpack_from("<H", flat, slots)[0]:
        return 0
    offset = struct.unpack_from("<H", flat, slots + 4 + 2 * slot)[0]
    return offset and table + offset


def _first_fields(flat: pa.Buffer, field: int, size: int) -> list[int]:
    """The leading 64-bit number of each struct in a vector."""
    if not field:
        return []
    vector = _follow(flat, field)
    count = struct.unpack_from("<I", flat, vector)[0]
    return [struct.unpack_from("<q", flat, vector + 4 + size * i)[0] for i in range(count)]
