"""All that scores a batch's parts: the scorer, the fixed scores and the anchor, each once."""

from collections.abc import Callable
from copy import copy
from typing import Any

import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import AnchorScores, Batch, check_batch
from lclr_torch.learning.scorers.classes import count_classes
from lclr_torch.nn.by_example import example_numbers
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.layout import Layout, Scores
from lclr_torch.nn.solution import Solution
from lclr_torch.nn.sums import LogSum, log_sum
from lclr_torch.nn.transfers import map_tensors


class BatchScores:
    """The scores of a batch. With classes, they are those of one copy of the batch for each class.

    Attributes:
        learnt: the scorer's part scores, in the form that it gave them.
        layout: theirs, with the batch's spaces and ids once for each class.
    """

    @uncompiled
    def __init__(
        self,
        batch: Batch,
        learnt: Scores,
        offsets: Tensor | float,
        anchor: AnchorScores | None = None,
    ) -> None:
        self.offsets, self.fixed, self.anchor = offsets, batch.fixed_scores, anchor
        self.classes = count_classes(learnt, batch.spaces)
        if self.classes:
            first = map_tensors(learnt, lambda scores: scores[:, 0])
            self._one_class = Layout.of(first, batch.spaces, batch.ids)
            self.layout = self._one_class.repeated(self.classes)
            self.learnt = map_tensors(learnt, lambda scores: scores.transpose(0, 1).flatten(0, 1))
        else:
            self.learnt, self.layout = learnt, Layout.of(learnt, batch.spaces, batch.ids)

    def flat(self, *, anchor: bool = True) -> Tensor:
        """Their sum, in float64 so that a large fixed score does not round the others away."""
        flat = self.layout.flatten(self.learnt)
        if self.fixed is not None:
            flat = flat + self.for_each_class(self.fixed.cpu())
        if anchor and self.anchor is not None:
            flat = flat + self.for_each_class(self.anchor.scores)
        return flat

    def log_sum(self) -> LogSum:
        """log Σ_h exp(scores · h) of each example."""
        return log_sum(self.flat(), self.layout.spaces, self.layout.ids)

    def for_each_class(self, shared: Tensor) -> Tensor:
        """A vector over the batch's parts or examples, repeated as its spaces are."""
        return shared.repeat(self.classes) if self.classes else shared

    @uncompiled
    def winners(self, solved: Solution, value: Tensor) -> Solution:
        """Of all classes' structures, each example's for its best class in (batch, classes)."""
        spaces, (count, classes) = self._one_class.spaces, value.shape
        winner = value.detach().argmax(dim=1).cpu()[example_numbers(spaces)]
        parts = solved.parts.view(classes, spaces.n_parts).gather(0, winner[None])[0]
        optimal = solved.optimal.view(classes, count).all(dim=0)
        return Solution(value, optimal, parts, self._one_class)


def is_scorer(value: Any) -> bool:
    """A class is callable too, but is given only by mistake for an instance."""
    return callable(value) and not isinstance(value, type)


def call_scorer(scorer: Callable[[Batch], Any], batch: Batch) -> tuple[Scores, Tensor | float]:
    """Its scores without the fixed ones, and its offsets, which are zero if it gives none."""
    check_batch(batch)
    has_gold = any(gold is not None for gold in batch.gold or ())
    output = scorer(_as_seen(batch) if has_gold or batch.fixed_scores is not None else batch)
    if not isinstance(output, tuple | list):
        return output, 0.0
    if len(output) < 2:
        raise LCLRError(f"a scorer returns scores, or (scores, offsets); got {output!r:.60}")
    return output[0], output[1]


@uncompiled
def _as_seen(batch: Batch) -> Batch:
    """With no gold. A scorer may add the fixed scores itself, and here that adds nothing."""
    seen = copy(batch)
    seen.gold, seen.slots = [None] * len(batch), batch.slots
    if batch.fixed_scores is not None:
        seen.fixed_scores = torch.zeros_like(batch.fixed_scores)
    return seen
