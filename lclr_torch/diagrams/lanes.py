"""Examples that share a diagram take a pass together, one in each lane of a vector.

A pass keeps its values in a matrix with a row for each node and a column for each lane. It is
written once, for a 1-D array, and is given either `vectors(matrix)` or, if there is one lane,
`numbers(matrix)`. Each lane does the same arithmetic, so batch-mates never change a result.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from lclr_torch.spaces.diagram import FIRST_PART
from lclr_torch.support.jit import inlined, internal, lean, unsigned

WIDTH = 8
_FEWEST_EXAMPLES = 3
_MOST_ROWS = 2_000_000  # of 64 bytes each
_BIAS, _FRACTION = 1023, 52  # of a float64's exponent, and the bits below it
_TINY = 1e-300
_WHOLE = 2.0**_FRACTION  # added to a whole number, it leaves that in the lowest bits


@inlined
def width_for(n_examples: int, n_rows: int) -> int:
    """How many lanes are worth their time and memory."""
    return WIDTH if n_examples >= _FEWEST_EXAMPLES and n_rows <= _MOST_ROWS else 1


@internal
def starts_of(offsets: np.ndarray, examples: np.ndarray, width: int) -> np.ndarray:
    """Where the first examples lie in flat order. Spare lanes repeat the last example."""
    starts = np.empty(width, np.uint64)
    for lane in range(width):
        starts[lane] = offsets[examples[min(lane, len(examples) - 1)]]
    return starts


@lean
def gather(flat: np.ndarray, starts: np.ndarray, leaves: np.ndarray) -> None:
    """Copy each lane's example to the parts' rows of `leaves`, the nodes before the inner ones."""
    rows = leaves[FIRST_PART:]
    if len(starts) == 1:
        _copy(flat[starts[0] :], numbers(rows), len(rows))
        return
    for part in range(unsigned(len(rows))):
        for lane in range(WIDTH):
            rows[part, lane] = flat[starts[lane] + part]


@lean
def scatter(leaves: np.ndarray, starts: np.ndarray, flat: np.ndarray) -> None:
    """The reverse of `gather`."""
    rows = leaves[FIRST_PART:]
    if len(starts) == 1:
        _copy(numbers(rows), flat[starts[0] :], len(rows))
        return
    for part in range(unsigned(len(rows))):
        for lane in range(WIDTH):
            flat[starts[lane] + part] = rows[part, lane]


@inlined
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for k in range(count):
        target[k] = source[k]


class _Vector(types.Type):
    """numba's type for `WIDTH` floats, which have +, −, × and /."""

    def __init__(self) -> None:
        super().__init__("Vector")


_VECTOR, _IN_LLVM = _Vector(), ir.VectorType(ir.DoubleType(), WIDTH)
extending.register_model(_Vector)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _IN_LLVM)
)


def _define(operation: Callable, instruction: str) -> None:
    def result(a: Any, b: Any) -> Any:
        return _VECTOR if a == b == _VECTOR else None

    def build(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    extending.type_callable(operation)(lambda context: result)
    extending.lower_builtin(operation, _Vector, _Vector)(build)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _intrinsic(in_python: Callable) -> Callable[[Callable], Any]:
    """The function takes a typing context first, which its callers do not pass."""

    def decorate(function: Callable) -> Any:
        if config.DISABLE_JIT:  # type: ignore[attr-defined]
            return in_python
        made: Any = extending.intrinsic(function)
        made.py_func = in_python  # for the interpreter
        return made

    return decorate


@_intrinsic(lambda matrix: matrix)
def vectors(_: Any, matrix: Any) -> Any:
    """A view of the rows of a contiguous matrix that is `WIDTH` wide."""
    return types.Array(_VECTOR, 1, "C", aligned=False)(matrix), _view(WIDTH)


@_intrinsic(np.ravel)
def numbers(_: Any, matrix: Any) -> Any:
    """A flat view of a contiguous matrix."""
    return types.float64[::1](matrix), _view(1)


def _view(width: int) -> Callable:
    """A view does not keep its matrix alive, so code that counts no references may return one."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
        view = context.make_array(signature.return_type)(context, builder)
        data, size = builder.bitcast(matrix.data, view.data.type), cgutils.intp_t(8 * width)
        length = builder.udiv(matrix.nitems, cgutils.intp_t(width))
        populate_array(view, data, [length], [size], size, meminfo=None)
        return view._getvalue()  # noqa: SLF001  (numba's documented way)

    return build


@_intrinsic(lambda a, b: np.where(a > b, a, b))
def larger(_: Any, a: Any, b: Any) -> Any:
    """In each lane, a if a > b, and else b."""
    return a(a, b), lambda _, builder, __, arguments: _larger(builder, *arguments)


@_intrinsic(lambda a, b: int(np.packbits(a > b, bitorder="little")[0]))
def exceeds(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane in which a > b."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.fcmp_ordered(">", *arguments)
        if a == _VECTOR:
            bits = builder.bitcast(bits, ir.IntType(WIDTH))
        return builder.zext(bits, cgutils.intp_t)

    return types.intp(a, b), build


@_intrinsic(lambda k: np.where(k > -_BIAS, np.ldexp(1.0, np.fmax(k, -_BIAS).astype(int)), 0.0))
def power_of_two(_: Any, k: Any) -> Any:
    """2^k for a whole k ≤ 0. Zero for NaN, and for what would be subnormal."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [k] = arguments
        biased = builder.fadd(_larger(builder, k, k.type(-_BIAS)), k.type(_WHOLE + _BIAS))
        bits = _bits(builder, biased)
        return builder.bitcast(builder.shl(bits, bits.type(_FRACTION)), k.type)

    return k(k), build


@_intrinsic(lambda x: (2 * np.frexp(x)[0], np.frexp(x)[1] - 1.0))
def split(_: Any, x: Any) -> Any:
    """The factor from 1 to below 2, and the whole k, for which x = factor · 2^k. It needs x > 0."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [x] = arguments
        bits, one, whole = (_bits(builder, value) for value in (x, x.type(1.0), x.type(_WHOLE)))
        factor = builder.or_(builder.and_(bits, bits.type(2**_FRACTION - 1)), one)
        biased = builder.or_(builder.lshr(bits, bits.type(_FRACTION)), whole)
        k = builder.fsub(builder.bitcast(biased, x.type), x.type(_WHOLE + _BIAS))
        results = [builder.bitcast(factor, x.type), k]
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(x, 2)(x), build


@_intrinsic(lambda x: np.maximum(x, _TINY))
def positive(_: Any, x: Any) -> Any:
    """x, with a tiny number in place of zero."""
    return x(x), lambda _, builder, __, values: _larger(builder, values[0], values[0].type(_TINY))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _bits(builder: Any, x: Any) -> Any:
    word = ir.IntType(64)
    return builder.bitcast(x, ir.VectorType(word, WIDTH) if x.type == _IN_LLVM else word)
