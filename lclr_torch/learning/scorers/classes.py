"""Scores with a class axis: each class has its own best structure, and the best class wins.

The class axis follows the first one: flat scores are (parts, classes), and padded blocks are
(batch, classes, ...).
"""

from torch import Tensor

from lclr_torch.errors import LCLRError
from lclr_torch.nn.layout import Scores, padded_shapes, tensors_of
from lclr_torch.nn.transfers import like
from lclr_torch.spaces.batch import SpaceBatch


def for_classes(shared: Tensor, scores: Tensor) -> Tensor:
    """What all classes share, cast as the 1-d or 2-d `scores` are and ready to broadcast."""
    shared = like(shared, scores)
    return shared[..., None] if scores.ndim == 2 else shared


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
