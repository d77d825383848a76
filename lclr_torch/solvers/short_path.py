"""The usual step of a training loop, in one compiled call: a small batch with one declared space.

Its pass takes a few microseconds, so the general way through the routes would be most of its cost.
"""

import numpy as np

from lclr_torch.diagrams.argmax import best_structures
from lclr_torch.diagrams.cache import diagram_of
from lclr_torch.solvers.kernels.interface import KERNELS, PROVEN
from lclr_torch.solvers.masks import are_ordinary, totals
from lclr_torch.solvers.outcome import Argmax, Route
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.support.jit import kernel

_MOST_WORK = 2_000_000  # nodes times examples; about a millisecond, which no second worker shortens
_DIAGRAM = Route.DIAGRAM.value


def in_one_call(spaces: SpaceBatch, scores: np.ndarray) -> Argmax | None:
    """None unless the scores are ordinary and every example has a structure."""
    if len(spaces.distinct) != 1 or type(spaces.distinct[0].structure) in KERNELS:
        return None
    diagram = diagram_of(spaces.distinct[0])
    if not isinstance(diagram, Diagram) or len(diagram.children) * len(spaces.index) > _MOST_WORK:
        return None
    is_solved, *answers = _solve(*diagram, scores, spaces.offsets)
    return Argmax(*answers) if is_solved else None


@kernel("the argmax of a small batch")
def _solve(
    children: np.ndarray, first: int, root: int, scores: np.ndarray, offsets: np.ndarray
) -> tuple:
    count = len(offsets) - 1
    h, status = np.zeros(len(scores), np.bool_), np.zeros(count, np.int8)
    if are_ordinary(scores):
        best_structures(
            Diagram(children, first, root), scores, offsets, np.arange(count), h, status
        )
    found = status == PROVEN
    return found.all(), h, np.full(count, _DIAGRAM), found, totals(scores, h, offsets)
