"""Bipartite matching, which the other built-in structures refine."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.matrices import array_of
from lclr_torch.spaces.program import Program, program_from
from lclr_torch.spaces.space import Blocks, Space
from lclr_torch.spaces.structure import Structure, shared_space
from lclr_torch.support.checks import whole_number


@dataclass(frozen=True)
class Matching(Structure):
    """Each of a's n tokens and b's m tokens has one partner, or is deleted."""

    n: int
    m: int

    @property
    def blocks(self) -> Blocks:
        return {"match": (self.n, self.m), "delete_a": (self.n,), "delete_b": (self.m,)}

    @cached_property
    def spec(self) -> np.ndarray:
        return np.array([self.n, self.m], np.int64)

    def exact_rows(self) -> Program:
        return partner_rows(self.n, self.m)

    def exclusion_row(self, h: np.ndarray) -> np.ndarray:
        """Any other matching lacks one of h's matches or deletions. Further blocks follow."""
        return (h & (np.arange(len(h)) < self.n * self.m + self.n + self.m)).astype(int)


def matching(n: int, m: int, allowed: ArrayLike | None = None) -> Space:
    """One-to-one matchings of n tokens to m tokens.

    The blocks are `match` (n, m), `delete_a` (n,) and `delete_b` (m,). The kernel costs O(n²m).

    Args:
        allowed: (n, m) boolean; False forbids that match.
    """
    n, m = whole_number("n", n, 0), whole_number("m", m, 0)
    return with_matches(shared_space(Matching(n, m)), allowed)


def with_matches(space: Space, allowed: ArrayLike | None) -> Space:
    """The space of a built-in structure, with an optional mask over `match`."""
    if allowed is None:
        return space
    mask = array_of("allowed", allowed)
    if mask.shape != space.blocks["match"] or not ((mask == 0) | (mask == 1)).all():
        raise LCLRError(
            f"allowed must be boolean with shape {space.blocks['match']}, "
            f"got {mask.dtype} with shape {mask.shape}"
        )
    over_parts = np.ones(space.n_parts, bool)
    over_parts[: mask.size] = mask.ravel()
    return space.replace(allowed=over_parts)


@lru_cache(maxsize=512)
def partner_rows(n: int, m: int) -> Program:
    """For each token, its matches and its deletion sum to 1."""
    cells, tokens = np.arange(n * m), np.arange(n + m)
    i, j = np.unravel_index(cells, (n, m)) if n * m else (cells, cells)
    rows = np.concatenate([i, n + j, tokens])
    columns = np.concatenate([cells, cells, n * m + tokens])
    shape = n + m, n * m + n + m
    return program_from(sparse.coo_array((np.ones(len(rows)), (rows, columns)), shape), 1, 1)
