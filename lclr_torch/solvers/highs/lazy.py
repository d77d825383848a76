"""Rules with too many rows to write, which are asked for those that an answer breaks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.matrices import checked_rows, numbers
from lclr_torch.spaces.program import FEASIBILITY, Program
from lclr_torch.spaces.rows import satisfies
from lclr_torch.spaces.space import Space

_FORM = "a lazy rule must return a list of cuts, each (coefficients by block, upper bound)"


def cuts_of(space: Space, h: np.ndarray) -> Program | None:
    """None if h is allowed. Users' rules see only what is a structure of the space's own kind."""
    built_in = () if space.structure is None else (space.structure.lazy_cuts,)
    for separate in (*built_in, *space.separators):
        cuts = separate(space.split(h.astype(np.float64)))
        if not hasattr(cuts, "__iter__"):
            raise LCLRError(f"{_FORM}, got {type(cuts).__name__}")
        if rows := [_row(space, cut) for cut in cuts]:
            matrix, upper = map(np.array, zip(*rows, strict=True))
            program = checked_rows(matrix, None, upper, space.n_parts)
            if satisfies(program, h.astype(np.float64), FEASIBILITY):
                raise LCLRError("a lazy rule returned cuts, but the candidate breaks none of them")
            return program
    return None


def _row(space: Space, cut: Any) -> tuple[np.ndarray, float]:
    if not isinstance(cut, tuple | list) or len(cut) != 2 or not isinstance(cut[0], Mapping):
        raise LCLRError(f"{_FORM}, got an item of the type {type(cut).__name__}")
    row, bound = np.zeros(space.n_parts), numbers("a cut's bound", cut[1])
    if bound.size != 1:
        raise LCLRError(f"{_FORM}, got a bound of shape {bound.shape}")
    for name, coefficients in cut[0].items():
        block = numbers(f"a cut's block {name!r}", coefficients)
        if block.shape != space.blocks.get(name):
            raise LCLRError(f"a cut has {name!r} of shape {block.shape}, which {space} lacks")
        row[space.slices[name]] = block.ravel()
    return row, bound.item()
