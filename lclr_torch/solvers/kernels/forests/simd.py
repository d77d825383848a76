"""Arithmetic on rows of a matrix, in explicit vectors.

The rows are a few dozen numbers long. The overlap checks and leftover loops that the compiler wraps
around its own vectors would take longer than the arithmetic.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# Its functions take a typing context first, which their callers do not pass.
intrinsic: Any = extending.intrinsic

VECTOR_WIDTH = 8  # every `length` below is a multiple of this
_VECTOR = ir.VectorType(ir.DoubleType(), VECTOR_WIDTH)
_FAST = ("contract",)


@intrinsic
def add_multiple(_: Any, matrix: Any, target: Any, factor: Any, source: Any, length: Any) -> Any:
    """matrix[target, :length] += factor * matrix[source, :length]"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, target, factor, source, length = arguments
        array = context.make_array(matrix)(context, builder, array)
        factors = _VECTOR(None)
        for element in range(VECTOR_WIDTH):
            factors = builder.insert_element(factors, factor, cgutils.int32_t(element))
        with cgutils.for_range_slice(
            builder, length.type(0), length, length.type(VECTOR_WIDTH)
        ) as (k, _):
            here, there = _at(builder, array, target, k), _at(builder, array, source, k)
            product = builder.fmul(factors, _load(builder, there), flags=_FAST)
            builder.store(builder.fadd(_load(builder, here), product, flags=_FAST), here, align=8)

    return types.none(matrix, types.intp, types.float64, types.intp, types.intp), build


@intrinsic
def squared_norm(_: Any, matrix: Any, row: Any, length: Any) -> Any:
    """(matrix[row, :length] ** 2).sum()"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, row, length = arguments
        array = context.make_array(matrix)(context, builder, array)
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range_slice(
            builder, length.type(0), length, length.type(VECTOR_WIDTH)
        ) as (k, _):
            vector = _load(builder, _at(builder, array, row, k))
            square = builder.fmul(vector, vector, flags=_FAST)
            builder.store(builder.fadd(builder.load(total), square, flags=_FAST), total)
        vector = builder.load(total)
        sums = [
            builder.extract_element(vector, cgutils.int32_t(element))
            for element in range(VECTOR_WIDTH)
        ]
        while len(sums) > 1:
            sums = list(map(builder.fadd, sums[::2], sums[1::2]))
        return sums[0]

    return types.float64(matrix, types.intp, types.intp), build


def _at(builder: Any, array: Any, row: Any, column: Any) -> Any:
    width = builder.extract_value(array.shape, 1)
    address = builder.gep(array.data, [builder.add(builder.mul(row, width), column)])
    return builder.bitcast(address, _VECTOR.as_pointer())


def _load(builder: Any, address: Any) -> Any:
    return builder.load(address, typ=_VECTOR, align=8)
