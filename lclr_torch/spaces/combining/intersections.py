"""The structures of a space that also obey masks, or lie in a second space."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.combining.joint import joint, moved
from lclr_torch.spaces.declaring.matrices import array_of
from lclr_torch.spaces.program import Program, unconstrained
from lclr_torch.spaces.space import SoftRows, Space
from lclr_torch.spaces.unions import CHOICE


def masked(space: Space, masks: Mapping[str, Any]) -> Space:
    """Only the parts that the masks allow. A block that they leave out is free."""
    allowed = np.ones(space.n_parts, bool)
    for name, given in masks.items():
        mask = array_of(f"the mask of {name!r}", given)
        check_block(space, name, mask.shape)
        if not ((mask == 0) | (mask == 1)).all():
            raise LCLRError(f"the mask of {name!r} must be boolean, got {mask.dtype}")
        allowed[space.slices[name]] = mask.ravel()
    return allowing(space, allowed)


def intersection(space: Space, other: Space) -> Space:
    """`space & other`. A union, as under a sentence task's soft rules, gets no new block."""
    if other.alternatives is not None:
        raise LCLRError("a space with soft rules of a task cannot narrow another")
    if space.alternatives is not None and CHOICE in space.blocks:
        raise LCLRError("a choice among spaces cannot be narrowed by another; add a rule instead")
    for name, shape in other.blocks.items():
        if name in space.blocks or space.alternatives is not None:
            check_block(space, name, shape)
        if name in space.blocks and (name in space.integers) != (name in other.integers):
            raise LCLRError(f"{name!r} is an integer block in one space, and boolean in the other")
    return space.narrowed(lambda plain, _: _of_both(plain, other))


def _of_both(left: Space, right: Space) -> Space:
    blocks = left.blocks | right.blocks
    both = Space(blocks, joint(blocks, left.structure, right.structure)).replace(
        integers=left.integers | right.integers,
        auxiliaries=left.auxiliaries + right.auxiliaries,
        separators=tuple(dict.fromkeys(left.separators + right.separators)),
    )
    box, allowed = unconstrained(both.n_parts), np.ones(both.n_parts, bool)
    for each in (left, right):
        places, bounds = both.positions(each.blocks), each.box
        box.lower[places], box.upper[places] = bounds.lower, bounds.upper
        allowed[places] &= each.mask
    both = both.within(box) if both.integers else both
    shared = both.positions(left.blocks.keys() & right.blocks)
    for each in (left, right):
        both = _with_rules_of(both, each, box, shared)
    return allowing(both, allowed)


def _with_rules_of(both: Space, source: Space, box: Program, shared: np.ndarray) -> Space:
    places, soft_rows = both.positions(source.blocks), dict(both.soft_rows)
    known, stays = {rule.digest for rule in both.rules}, list(source.blocks) == list(both.blocks)
    for rule in source.rules:
        placed = rule if stays else moved(rule, places, box)
        both = both if placed.digest in known else both.within(placed)
        if soft := source.soft_rows.get(rule.digest):
            broken = places[list(soft.broken)]
            if not np.isin(broken, shared).any():  # or else the other space may constrain them
                soft_rows[placed.digest] = SoftRows(moved(soft.rows, places, box), broken.tolist())
    return both.replace(soft_rows=soft_rows)


def allowing(space: Space, allowed: np.ndarray) -> Space:
    """Only the parts that a flat, boolean mask allows."""

    def narrow(plain: Space, places: np.ndarray) -> Space:
        return plain.replace(allowed=allowed[places] & plain.mask)

    return space if allowed.all() else space.narrowed(narrow)


def check_block(space: Space, name: str, shape: tuple[int, ...]) -> None:
    if name not in space.blocks:
        raise LCLRError(f"{space} has no block {name!r}")
    if shape != space.blocks[name]:
        raise LCLRError(f"{name!r} needs the shape {space.blocks[name]}, got {shape}")
