"""Calling a scorer, and adding the batch's fixed scores to what it gives, exactly once."""

from collections.abc import Callable
from copy import copy
from typing import Any

import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch, check_batch
from lclr_torch.nn.flattening import flattened
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.scores import Scores, spaces_for
from lclr_torch.spaces.batch import SpaceBatch


def is_scorer(value: Any) -> bool:
    """A class is callable too, but is given only by mistake for an instance."""
    return callable(value) and not isinstance(value, type)


def call_scorer(scorer: Callable[[Batch], Any], batch: Batch) -> tuple[Scores, Tensor | float]:
    """Its scores without the fixed ones, and its offsets, which are zero if it gives none."""
    check_batch(batch)
    output = scorer(batch if batch.fixed_scores is None else _with_zeros(batch, batch.fixed_scores))
    if not isinstance(output, tuple | list):
        return output, 0.0
    if len(output) < 2:
        raise LCLRError(f"a scorer returns scores, or (scores, offsets); got {output!r:.60}")
    return output[0], output[1]


def with_fixed_scores(batch: Batch, scores: Scores, spaces: SpaceBatch) -> Tensor:
    """Flat, and in float64 so that a large fixed score does not round the others away.

    Args:
        spaces: the batch's, once for each class.
    """
    flat = flattened(scores, spaces_for(scores, spaces))
    if batch.fixed_scores is None:
        return flat
    return flat + for_each_class(batch.fixed_scores.cpu(), batch, spaces)


def for_each_class(shared: Tensor, batch: Batch, spaces: SpaceBatch) -> Tensor:
    """A vector over the batch's parts or examples, repeated as its spaces are in `spaces`."""
    return shared if len(spaces) == len(batch) else shared.repeat(len(spaces) // len(batch))


@uncompiled
def _with_zeros(batch: Batch, fixed_scores: Tensor) -> Batch:
    """A scorer may add the fixed scores itself, as `LinearScorer` does. Here that adds nothing."""
    seen = copy(batch)
    seen.fixed_scores, seen.slots = torch.zeros_like(fixed_scores), batch.slots
    return seen
