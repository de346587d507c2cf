"""A column's cells as text: each distinct value once, and a code a row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.datasets.tables import spelling

# Below this, a Python loop is quicker than a call into Arrow.
FEW_ROWS = 64
_MANY_ROWS = 100_000
_UNUSUAL = r"^[\s\x00]|[\s\x00]$|[^\x00-\x7f]"


@dataclass(frozen=True, eq=False)
class Distinct:
    """`codes` index `values`. A null is the empty text."""

    values: list[str]
    codes: Ints

    def spread(self, per_value: Any, dtype: type[Any] = np.float64) -> Floats:
        return np.asarray(per_value, dtype)[self.codes]

    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.values))

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))


def is_text(column: Any) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def is_number(column: Any) -> bool:
    return pa.types.is_integer(column.type) or pa.types.is_floating(column.type)


def distinct(column: Any) -> Distinct:
    if len(column) <= FEW_ROWS and column.type == pa.string():
        places: dict[str, int] = {}
        codes = [places.setdefault(spelling.clean(cell or ""), len(places)) for cell in column.to_pylist()]
        return Distinct(list(places), np.array(codes, np.int32))
    values, rows = encoded(column)
    return Distinct(values.to_pylist(), rows)


def encoded(column: Any) -> tuple[pa.Array, Ints]:
    """As `distinct`, in order of first appearance, with the values left in Arrow."""
    if pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    if pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    if pa.types.is_null(column.type):
        column = column.cast(pa.string())
    column = _as_integers_if_exact(column)
    coded = column if pa.types.is_dictionary(column.type) else pc.dictionary_encode(column)
    if isinstance(coded, pa.ChunkedArray):
        coded = _combined(coded)
    values, indices = _as_text(coded.dictionary), coded.indices.cast(pa.int32())
    if indices.null_count:
        values, indices = (
            pa.concat_arrays([values, pa.array([""], values.type)]),
            indices.fill_null(len(values)),
        )
    if pa.types.is_dictionary(column.type):
        # A stored dictionary has its own order, and may list values that no row has.
        used = pc.dictionary_encode(indices)
        values, indices = values.take(used.dictionary), used.indices
    merged = pc.dictionary_encode(values)
    codes = np.asarray(indices)
    if len(merged.dictionary) < len(values):
        codes = np.asarray(merged.indices)[codes]
    return merged.dictionary, codes


def _as_integers_if_exact(column: Any) -> Any:
    """Numbers hash faster than their text. Only where each is spelt the one way, so 007 stays 007."""
    if len(column) < _MANY_ROWS or column.type != pa.string() or not (column[0].as_py() or "").isdigit():
        return column
    padded = pc.and_(pc.starts_with(column, "0"), pc.not_equal(column, "0"))
    if not pc.all(pc.ascii_is_decimal(column)).as_py() or pc.any(padded).as_py():
        return column
    return column.cast(pa.int64()) if pc.max(pc.binary_length(column)).as_py() < 19 else column


def _combined(coded: pa.ChunkedArray) -> pa.DictionaryArray:
    if coded.num_chunks == 0:
        return pa.array([], coded.type)
    wide = pa.dictionary(pa.int32(), coded.type.value_type)
    return (coded if coded.type == wide else coded.cast(wide)).combine_chunks()


def as_text(column: Any) -> pa.Array:
    """Every cell as clean text, such as ids and labels are. A whole number has no `.0`."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if len(column) <= FEW_ROWS or not (is_text(column) or is_number(column)):
        found = distinct(column)
        return pa.array(found.values, pa.string()).take(found.codes)
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return _as_text(whole).cast(pa.string())


def _as_text(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_floating(kind):
        # Through the shortest spelling, so that 0.1 is the same in either precision.
        numbers = values.cast(pa.string()).cast(pa.float64()).fill_null(np.nan)
        whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 1e18))
        integers = pc.if_else(whole, numbers, 0.0).cast(pa.int64(), safe=False).cast(pa.string())
        values = pc.if_else(pc.is_nan(numbers), "", pc.if_else(whole, integers, numbers.cast(pa.string())))
    elif pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        values = pa.array([_from_bytes(cell or b"") for cell in values.to_pylist()], pa.string())
    texts = values.cast(pa.large_string()).fill_null("")
    if is_number(values) or not pc.any(unusual := pc.match_substring_regex(texts, _UNUSUAL)).as_py():
        return texts
    cleaned = pa.array(map(spelling.clean, texts.filter(unusual).to_pylist()), texts.type)
    return pc.replace_with_mask(texts, unusual, cleaned)


def _from_bytes(cell: bytes) -> str:
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return cell.hex()
