"""What a picture shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Alignment:
    """One pair's alignment, as a picture needs it."""

    tokens_a: Sequence[str]
    tokens_b: Sequence[str]
    gains: np.ndarray  # (n, m): what each match would add to f(x), against deleting its ends
    links: Sequence[tuple[int, int]]
    score: float
    verdict: str  # the prediction, in words
    shares: Mapping[str, float]  # what each kind of part, and the whole input, add to the score
    edges: Sequence[Sequence[Sequence[int]]] = (), ()  # of a and of b: (head, dependent)
    unsupported: Sequence[int] = ()  # the tokens of b that are marked
