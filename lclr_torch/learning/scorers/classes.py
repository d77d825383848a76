"""Scores with a class axis: each class has its own best structure, and the best class wins.

The class axis follows the first one: flat scores are (parts, classes), and padded blocks are
(batch, classes, ...).
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.learning.examples import Batch
from lclr_torch.nn.by_example import example_numbers
from lclr_torch.nn.func_transforms import uncompiled
from lclr_torch.nn.scores import Scores, padded_shapes, tensors_of
from lclr_torch.nn.solution import Choice, Solution
from lclr_torch.nn.transfers import like
from lclr_torch.spaces.batch import SpaceBatch


def for_classes(shared: Tensor, scores: Tensor) -> Tensor:
    """What all classes share, cast as the 1-d or 2-d `scores` are and ready to broadcast."""
    shared = like(shared, scores)
    return shared[..., None] if scores.ndim == 2 else shared


@uncompiled
def count_classes(scores: Scores, spaces: SpaceBatch) -> int | None:
    """None if the scores have no class axis, or are so wrong that the layer should say why."""
    if not (tensors := tensors_of(scores)) or not all(isinstance(t, Tensor) for t in tensors):
        return None
    if isinstance(scores, Tensor):
        return scores.shape[1] if scores.ndim == 2 and len(scores) == spaces.n_parts else None
    counts = {
        name: shape[1] if len(shape) == len(spaces.padded_shape(name)) + 1 else None
        for name, shape in padded_shapes(scores).items()
        if name in spaces.layouts
    }
    if len(set(counts.values())) > 1:
        raise LCLRError(f"every block needs the same class axis, or none; these have {counts}")
    return next(iter(counts.values()), None)


@uncompiled
def class_by_class(
    scores: Scores, batch: Batch, classes: int
) -> tuple[Scores, SpaceBatch, Sequence]:
    """The scores, spaces and ids of all classes as one batch."""
    if isinstance(scores, Tensor):
        stacked: Scores = scores.T.flatten()
    else:
        stacked = {name: block.transpose(0, 1).flatten(0, 1) for name, block in scores.items()}
    names = list(range(len(batch)) if batch.ids is None else batch.ids) * classes
    return stacked, batch.spaces.repeated(classes), names


@uncompiled
def winners(solved: Solution, value: Tensor, spaces: SpaceBatch) -> Solution:
    """Of such a batch, each example's structure for its best class in `value`."""
    choice, (count, classes) = solved.choice, value.shape
    winner = value.detach().argmax(dim=1).cpu()[example_numbers(spaces, torch.device("cpu"))]
    chosen = choice.chosen.view(classes, spaces.n_parts).gather(0, winner[None])[0]
    shapes = {name: (count, *shape[1:]) for name, shape in choice.padded_shapes.items()}
    optimal = solved.optimal.view(classes, count).all(dim=0)
    return Solution(value, optimal, Choice(chosen, spaces, shapes))
