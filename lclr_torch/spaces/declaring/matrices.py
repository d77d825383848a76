"""Constraints that users give as numbers, and not in cvxpy."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.decimals import as_printed
from lclr_torch.spaces.declaring.normal_form import normalised
from lclr_torch.spaces.program import Program, program_from


def array_of(name: str, value: Any) -> np.ndarray:
    """An array, list, sparse matrix or tensor of real numbers, in its own dtype."""
    if getattr(value, "requires_grad", False):
        raise LCLRError(
            f"{name} requires a gradient, and none flows through constraints; pass it detached"
        )
    try:
        if hasattr(value, "to_dense"):  # a tensor; this module may not import torch
            value = value.cpu().to_dense()
            value = (value.double() if "bfloat" in str(value.dtype) else value).numpy()
        array = np.asarray(value.toarray() if sparse.issparse(value) else value)
        if array.dtype.kind == "c":
            raise ValueError("it has complex ones")
        return array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except (TypeError, ValueError, RuntimeError, OverflowError) as error:
        raise LCLRError(f"{name} must hold numbers: {error}") from error


def numbers(name: str, value: Any) -> np.ndarray:
    """As `array_of`, in float64, and with float32 read as decimals."""
    return as_printed(array_of(name, value))


def checked_blocks(blocks: Mapping[str, Sequence[int] | int]) -> dict[str, tuple[int, ...]]:
    if not isinstance(blocks, Mapping) or not all(isinstance(name, str) for name in blocks):
        raise LCLRError(f"blocks must map each name to a shape, got {blocks!r}")
    return {name: _checked_shape(name, shape) for name, shape in blocks.items()}


def _checked_shape(name: str, shape: Sequence[int] | int) -> tuple[int, ...]:
    sizes = array_of(f"the shape of {name!r}", shape)
    if sizes.size and (sizes.dtype.kind not in "iu" or sizes.min() < 0):
        raise LCLRError(f"the shape of {name!r} must be whole numbers from 0, got {shape}")
    return tuple(sizes.ravel().tolist())


def checked_rows(A: Any, lower: ArrayLike | None, upper: ArrayLike | None, n_parts: int) -> Program:
    matrix = _sparse_rows(A) if sparse.issparse(A) else np.atleast_2d(numbers("A", A))
    if matrix.shape[1:] != (n_parts,):
        raise LCLRError(f"A needs a column for each of {n_parts} parts, got shape {matrix.shape}")
    rows = matrix.shape[0]
    bounds = _bound("lower", lower, -np.inf, rows), _bound("upper", upper, np.inf, rows)
    return normalised(program_from(matrix, *bounds))


def _sparse_rows(A: Any) -> sparse.coo_array:
    entries = sparse.coo_array(A.reshape(-1, A.shape[-1]))
    values = as_printed(array_of("A", entries.data), entries.row)
    return sparse.coo_array((values, entries.coords), entries.shape)


def _bound(name: str, bound: ArrayLike | None, absent: float, rows: int) -> np.ndarray:
    values = numbers(name, absent if bound is None else bound)
    if values.shape not in ((), (rows,)):
        raise LCLRError(f"{name} must be a number or have shape ({rows},), got {values.shape}")
    return values
