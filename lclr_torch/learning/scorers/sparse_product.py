"""The scores of all blocks with sparse features, as one differentiable product.

A step of a linear model is mostly overhead unless its blocks share one call. And only the chosen
parts have a gradient, so the backward pass skips the rows of all others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from lclr_torch.nn.func_transforms import linear
from lclr_torch.nn.transfers import as_arrays, like
from lclr_torch.support.jit import compiled, unsigned


class SparseBlock(NamedTuple):
    features: sparse.csr_array
    parts: np.ndarray  # the flat position of each row
    weights: slice  # the place of its columns in u


@dataclass(frozen=True)
class BlockMatrix:
    """A (parts, weights) matrix that is zero outside its blocks."""

    blocks: Sequence[SparseBlock]
    n_parts: int
    n_weights: int

    def times(self, u: Tensor) -> Tensor:
        """The product along the first axis of u."""
        return linear(lambda u: self._product(u, transposed=False), [self.transposed_times], u)

    def transposed_times(self, grad: Tensor) -> Tensor:
        return linear(lambda grad: self._product(grad, transposed=True), [self.times], grad)

    def _product(self, tensor: Tensor, *, transposed: bool) -> Tensor:
        [vectors] = as_arrays([tensor])
        dtype = np.result_type(vectors, *(block.features.dtype for block in self.blocks))
        columns = np.array(vectors, dtype, order="C").reshape(len(vectors), prod(vectors.shape[1:]))
        out = np.zeros((self.n_weights if transposed else self.n_parts, columns.shape[1]), dtype)
        for features, parts, weights in self.blocks:
            arrays = features.indptr, features.indices, features.data, parts
            if transposed:
                _add_transposed(*arrays, columns, out[weights])
            else:
                _multiply(*arrays, columns[weights], out)
        return like(torch.from_numpy(out.reshape(len(out), *vectors.shape[1:])), tensor)


@compiled
def _multiply(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    parts: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
) -> None:
    for column in range(weights.shape[1]):
        for row, part in enumerate(parts):
            total = scores[part, column]
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                total += data[entry] * weights[unsigned(indices[entry]), column]
            scores[part, column] = total


@compiled
def _add_transposed(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    parts: np.ndarray,
    by_part: np.ndarray,
    by_weight: np.ndarray,
) -> None:
    for column in range(by_part.shape[1]):
        for row, part in enumerate(parts):
            factor = by_part[part, column]
            if factor != 0:
                for entry in range(indptr[row], indptr[row + 1]):
                    by_weight[indices[entry], column] += data[entry] * factor
