"""Upper bounds from prices on the rows that a diagram leaves out (Lagrangian relaxation).

A positive price charges a row for exceeding its upper limit, and a negative one for missing its
lower limit. With `excess` the row's sum less that limit,

    priced(h) = scores · h − prices · excess(h)

is at least the score of any h that obeys the rows. It is linear in h, so one max-plus pass gives
its maximum, which bounds them all. An h that has no excess at that maximum is optimal.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.argmax import max_plus
from lclr_torch.diagrams.k_best import BEFORE_ALL, walk
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.program import Program
from lclr_torch.support.jit import announced, inlined

_PATIENCE = 4  # steps that do not lower the bound, before the aim is halved
_MOMENTUM = 0.5


class Problem(NamedTuple):
    """To find the best structure of a diagram that obeys further rows."""

    diagram: Diagram
    rows: Program  # in whole units
    units: np.ndarray  # (rows,) the size of a row's coefficients
    scores: np.ndarray
    parts: np.ndarray  # which of the space's parts the diagram's are


class Priced(NamedTuple):
    """The best structure under some prices."""

    prices: np.ndarray
    bound: float  # its priced score; −inf if the diagram has no structure
    best: np.ndarray  # the max-plus pass
    chosen: np.ndarray  # its parts, as the diagram numbers them
    excess: np.ndarray  # (rows,); 0 for a row that holds and has no price
    is_allowed: bool


class Descent:
    """Subgradient steps on the prices. Each has Polyak's length, and aims below the best bound.

    Attributes:
        top: the answer with the lowest bound so far.
        aim: how far below that bound.
    """

    def __init__(self, problem: Problem, first: Priced) -> None:
        self.top, self.last, self.aim, self.steps = first, first, 0.0, 0
        self._problem, self._direction, self._idle = problem, np.zeros(len(first.prices)), 0

    def next_prices(self, lowest: float) -> np.ndarray:
        """It aims no lower than `lowest`, at which a bound ends the search."""
        rows, units = self._problem.rows, self._problem.units
        self.aim, slope = min(self.aim, self.top.bound - lowest), self.last.excess / units
        self._direction = direction = slope + _MOMENTUM * self._direction
        fall = self.last.bound - self.top.bound + self.aim
        length = fall / max(direction @ direction, slope @ slope)
        prices = self.last.prices + length * direction / units
        has_limit = np.where(prices > 0, rows.row_upper < np.inf, rows.row_lower > -np.inf)
        return prices * has_limit

    def record(self, answer: Priced) -> None:
        gain = self.top.bound - answer.bound
        self.last, self.steps, self._idle = answer, self.steps + 1, self._idle + 1
        if gain > 0:
            self.top, self._idle = answer, 0
            self.aim *= 2 if 2 * gain > self.aim else 1
        elif self._idle == _PATIENCE:
            self.aim, self._idle = self.aim / 2, 0


@announced("the pricing of rows")
def priced(diagram: Diagram, rows: Program, scores: np.ndarray, prices: np.ndarray) -> Priced:
    best, h = np.empty(diagram.first + len(diagram.children)), np.zeros(len(scores), np.bool_)
    charged = scores.copy() if prices.any() else scores
    for row, price in enumerate(prices):
        for entry in range(rows.start[row], rows.start[row + 1] if price else 0):
            charged[rows.column[entry]] -= price * rows.coefficient[entry]
    excess, bound = np.zeros(len(prices)), max_plus(diagram, charged, best, None)
    is_allowed = bound > -np.inf
    if is_allowed:
        walk(diagram, best, np.empty(0, np.int64), BEFORE_ALL, np.empty(len(best), np.uint32), h)
        for row, price in enumerate(prices):
            total, lower, upper = _sum(rows, row, h), rows.row_lower[row], rows.row_upper[row]
            limit = upper if price > 0 else lower if price < 0 else min(max(total, lower), upper)
            excess[row], bound = total - limit, bound + price * limit
            is_allowed &= lower <= total <= upper
    return Priced(prices, bound, best, np.nonzero(h)[0], excess, is_allowed)


@inlined
def _sum(rows: Program, row: int, h: np.ndarray) -> float:
    total = 0.0
    for entry in range(rows.start[row], rows.start[row + 1]):
        total += rows.coefficient[entry] * h[rows.column[entry]]
    return total
