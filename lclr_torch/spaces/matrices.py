"""Constraints that users give as numbers, and not in cvxpy."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.normal_form import normalised
from lclr_torch.spaces.program import Program, program_from


def numbers(name: str, value: Any) -> np.ndarray:
    """An array, list, sparse matrix or tensor, as float64."""
    if getattr(value, "requires_grad", False):
        raise LCLRError(
            f"{name} requires a gradient, and none flows through constraints; pass it detached"
        )
    if hasattr(value, "to_dense"):  # a tensor; this module may not import torch
        value = value.cpu().to_dense().double().numpy()
    try:
        return np.asarray(value.toarray() if sparse.issparse(value) else value, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise LCLRError(f"{name} must hold numbers: {error}") from error


def checked_blocks(blocks: Mapping[str, Sequence[int] | int]) -> dict[str, tuple[int, ...]]:
    if not isinstance(blocks, Mapping):
        raise LCLRError(f"blocks must map each name to a shape, got {type(blocks).__name__}")
    shapes = {name: tuple(np.ravel(shape).tolist()) for name, shape in blocks.items()}
    for name, shape in shapes.items():
        if not all(isinstance(size, Integral) and int(size) >= 0 for size in shape):
            raise LCLRError(f"the shape of {name!r} must be whole numbers from 0, got {shape}")
    return shapes


def checked_rows(A: Any, lower: ArrayLike | None, upper: ArrayLike | None, n_parts: int) -> Program:
    # A copy, since a space never changes.
    matrix = (
        A.reshape(-1, A.shape[-1]).copy() if sparse.issparse(A) else np.atleast_2d(numbers("A", A))
    )
    if matrix.shape[1:] != (n_parts,):
        raise LCLRError(f"A needs a column for each of {n_parts} parts, got shape {matrix.shape}")
    rows = matrix.shape[0]
    bounds = _bound("lower", lower, -np.inf, rows), _bound("upper", upper, np.inf, rows)
    return normalised(program_from(matrix, *bounds))


def _bound(name: str, bound: ArrayLike | None, absent: float, rows: int) -> np.ndarray:
    values = numbers(name, absent if bound is None else bound)
    if values.shape not in ((), (rows,)):
        raise LCLRError(f"{name} must be a number or have shape ({rows},), got {values.shape}")
    return values
