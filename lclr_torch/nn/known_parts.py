"""What users say of h by block: a gold structure, a part of one, or a mask of allowed parts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.nn.layout import Layout, as_tensors, tensors_of
from lclr_torch.spaces.batch import SpaceBatch

Parts = Tensor | Mapping[str, Any]  # flat, or padded by block


class KnownParts(NamedTuple):
    """Both are (parts,), and both are False in a block that was left out."""

    ones: np.ndarray  # bool, or the values if the batch has integer blocks
    zeros: np.ndarray


def known_parts(parts: Parts, spaces: SpaceBatch, what: str) -> KnownParts:
    """`what` names them in errors, in the plural. Padding is ignored."""
    tensors = as_tensors(parts, what, torch.float32)
    if not tensors_of(tensors):
        return KnownParts(*np.zeros((2, spaces.n_parts), bool))
    layout = Layout(tensors, spaces, what=what)
    flat = layout.values(tensors)
    ones, zeros = flat == 1, flat == 0
    valid = ones | zeros
    if spaces.has_integers:  # a value that its block lacks is merely outside the space
        ones, valid = flat, (flat % 1 == 0) & (abs(flat) < 2**53)
    if not valid.all():
        example, part = spaces.part(position := int(valid.argmin()))
        kind = "whole numbers" if spaces.has_integers else "0 or 1"
        raise LCLRError(
            f"example {example}: the {what} must be {kind}, but {part} is {flat[position]}"
        )
    return KnownParts(ones, zeros & layout.given_parts())
