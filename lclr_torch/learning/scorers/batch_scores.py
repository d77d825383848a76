"""All that scores a batch's parts: the scorer, the fixed scores and the anchor, each once."""

from collections.abc import Callable
from copy import copy
from typing import Any

import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import AnchorScores, Batch, check_batch
from lclr_torch.learning.scorers.classes import class_by_class, count_classes
from lclr_torch.nn.flattening import flattened, result_like
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.scores import Scores, spaces_for
from lclr_torch.nn.transfers import like


class BatchScores:
    """The scores of a batch. With classes, they are those of one copy of the batch for each class.

    Attributes:
        learnt: the scorer's part scores, in the form that it gave them.
        spaces, ids: the batch's, once for each class.
    """

    def __init__(
        self,
        batch: Batch,
        learnt: Scores,
        offsets: Tensor | float,
        anchor: AnchorScores | None = None,
    ) -> None:
        self.offsets, self.fixed, self.anchor = offsets, batch.fixed_scores, anchor
        self.learnt, self.spaces, self.ids = learnt, batch.spaces, batch.ids
        self.classes = count_classes(learnt, batch.spaces)
        if self.classes:
            self.learnt, self.spaces, self.ids = class_by_class(learnt, batch, self.classes)

    def flat(self, *, anchor: bool = True) -> Tensor:
        """Their sum, in float64 so that a large fixed score does not round the others away."""
        flat = flattened(self.learnt, spaces_for(self.learnt, self.spaces))
        if self.fixed is not None:
            flat = flat + self.for_each_class(self.fixed.cpu())
        if anchor and self.anchor is not None:
            flat = flat + self.for_each_class(self.anchor.scores)
        return flat

    def for_each_class(self, shared: Tensor) -> Tensor:
        """A vector over the batch's parts or examples, repeated as its spaces are."""
        return shared.repeat(self.classes) if self.classes else shared

    def cast(self, result: Tensor) -> Tensor:
        """To the dtype and the device of the scorer's scores."""
        return like(result, result_like(self.learnt))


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


@uncompiled
def _with_zeros(batch: Batch, fixed_scores: Tensor) -> Batch:
    """A scorer may add the fixed scores itself, as `LinearScorer` does. Here that adds nothing."""
    seen = copy(batch)
    seen.fixed_scores, seen.slots = torch.zeros_like(fixed_scores), batch.slots
    return seen
