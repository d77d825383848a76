"""The structures of a space that also obey masks, or lie in a second space."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.declaring.matrices import array_of
from lclr_torch.spaces.program import Program, unconstrained
from lclr_torch.spaces.space import Space


def masked(space: Space, masks: Mapping[str, Any]) -> Space:
    """Only the parts that the masks allow. A block that they leave out is free."""
    allowed = np.ones(space.n_parts, bool)
    for name, given in masks.items():
        mask = array_of(f"the mask of {name!r}", given)
        _check_block(space, name, mask.shape)
        if not ((mask == 0) | (mask == 1)).all():
            raise LCLRError(f"the mask of {name!r} must be boolean, got {mask.dtype}")
        allowed[space.slices[name]] = mask.ravel()
    return allowing(space, allowed)


def intersection(space: Space, other: Space) -> Space:
    """`other` may have only some of the blocks, in any order."""
    if other.alternatives is not None:
        raise LCLRError("a space with soft rules cannot narrow another")
    for name, shape in other.blocks.items():
        _check_block(space, name, shape)
    places = np.concatenate([np.arange(space.n_parts)[space.slices[b]] for b in other.blocks])
    is_same = list(other.blocks) == list(space.blocks)
    programs, separators = list(other.rules), list(other.separators)
    if other.structure is not None and not (is_same and _share_a_structure(space, other)):
        if (rows := other.structure.exact_rows()) is None:
            raise LCLRError(f"{other} has too many rows to narrow another space; use its `where`")
        programs.append(rows)
        if other.structure.is_lazy:
            separators.append(other.structure.lazy_cuts)

    def narrow(plain: Space) -> Space:
        known = {rule.digest for rule in plain.rules}
        for program in programs:
            moved = program if is_same else _moved(program, places, plain.n_parts)
            plain = plain if moved.digest in known else plain.within(moved)
        for separate in separators:
            plain = plain if separate in plain.separators else plain.lazily(separate)
        return plain

    allowed = np.ones(space.n_parts, bool)
    allowed[places] = other.mask
    return allowing(space.narrowed(narrow), allowed)


def allowing(space: Space, allowed: np.ndarray) -> Space:
    """Only the parts that a flat, boolean mask allows."""

    def narrow(plain: Space) -> Space:
        return plain.replace(allowed=allowed[: plain.n_parts] & plain.mask)

    return space if allowed.all() else space.narrowed(narrow)


def _share_a_structure(space: Space, other: Space) -> bool:
    mine, theirs = space.structure, other.structure
    if mine is None or theirs is None or theirs.is_lazy:
        return mine == theirs
    return mine is theirs or mine.cache_key == theirs.cache_key != b""


def _moved(program: Program, places: np.ndarray, n_parts: int) -> Program:
    """The same rows over a larger space, in which its parts lie at `places`."""
    n_auxiliaries = len(program.lower) - len(places)
    columns = np.concatenate([places, n_parts + np.arange(n_auxiliaries)])
    moved = unconstrained(n_parts + n_auxiliaries)
    for name in ("lower", "upper", "integral"):
        getattr(moved, name)[columns] = getattr(program, name)
    matrix, shape = program.matrix.tocoo(), (len(program.row_lower), len(moved.lower))
    rows = type(matrix)((matrix.data, (matrix.row, columns[matrix.col])), shape)
    return moved.with_rows(rows, program.row_lower, program.row_upper)


def _check_block(space: Space, name: str, shape: tuple[int, ...]) -> None:
    if name not in space.blocks:
        raise LCLRError(f"{space} has no block {name!r}")
    if shape != space.blocks[name]:
        raise LCLRError(f"{name!r} needs the shape {space.blocks[name]}, got {shape}")
