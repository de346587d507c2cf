"""A sparse matrix times a narrow dense block, with each row's sums held in vector registers."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from viewfuse_engine.solvers.rows import Packed, kernel


@kernel
def multiply(matrix: Packed, block: Any, out: Any) -> None:
    """out = matrix @ block, for C-ordered float32. It is fastest at widths that are multiples of 8."""
    data, indices, indptr = matrix
    width = block.shape[1]
    for i in range(len(out)):
        first, last, column = indptr[i], indptr[i + 1], np.int64(0)
        while column < width:
            place = first, last, width, column, i
            if width - column >= 64:
                column += _sum_rows(64, data, indices, block, out, place)
            elif width - column >= 32:
                column += _sum_rows(32, data, indices, block, out, place)
            elif width - column >= 16:
                column += _sum_rows(16, data, indices, block, out, place)
            elif width - column >= 8:
                column += _sum_rows(8, data, indices, block, out, place)
            else:
                column += _sum_rows(1, data, indices, block, out, place)


def _typed_sum_rows(_: Any, lanes: Any, data: Any, indices: Any, block: Any, out: Any, place: Any) -> Any:
    """out[row, column : column + lanes] = the sum over first <= p < last of data[p] x block[indices[p], the same].

    It gives `lanes`. A plain loop is several times slower: numba stores and reloads the sums at every term.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.FloatType(), lanes.literal_value)
        arrays = zip(signature.args[1:5], arguments[1:5], strict=True)
        values, rows, source, target = (
            context.make_array(kind)(context, builder, a).data for kind, a in arrays
        )
        first, last, width, column, row = cgutils.unpack_tuple(builder, arguments[5])

        def stretch(start: Any, row: Any) -> Any:
            offset = builder.add(builder.mul(row, width), column)
            return builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())

        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range_slice(builder, first, last, first.type(1)) as (p, _):
            value = builder.insert_element(
                vector(None), builder.load(builder.gep(values, [p])), ir.IntType(32)(0)
            )
            factor = builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), vector.count)(None))
            other = builder.sext(builder.load(builder.gep(rows, [p])), first.type)
            term = builder.fmul(factor, builder.load(stretch(source, other), align=4), flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(builder.load(total), stretch(target, row), align=4)
        return first.type(vector.count)

    return numba.int64(lanes, data, indices, block, out, place), generate


_sum_rows: Any = intrinsic(prefer_literal=True)(_typed_sum_rows)
