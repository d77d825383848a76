"""Listing structures best first, by solving again without those that have been found."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.narrowing import without

Answer = TypeVar("Answer")


def next_best(
    spaces: SpaceBatch,
    h: np.ndarray,
    solve: Callable[[SpaceBatch], tuple[Answer, np.ndarray] | None],
) -> Iterator[Answer]:
    """The answers that follow the best structures h. Each costs one solve, when it is asked for.

    Args:
        h: bool (parts,)
        solve: gives an answer for narrowed spaces, and its h. None ends the list.
    """
    while found := solve(spaces := SpaceBatch(map(without, spaces, spaces.split(h)))):
        answer, h = found
        yield answer
