"""The best structure of a diagram that obeys further rows, which are brought in on demand.

A *probe* looks for the best allowed structure at or above a floor. It prunes the diagram to what
can reach the floor under the prices, multiplies in the row that the best structure fits worst, and
repeats until that structure is optimal or falls below the floor. Nothing that it dropped can score
more than its priced score, so the highest of those is a new *ceiling* on the optimum. The floor is
lowered until an allowed structure meets the ceiling.

Any prices are valid, and better ones only prune more. So probes and subgradient steps on the prices
take turns, with equal shares of a growing amount of work.
"""

from collections.abc import Callable
from math import inf, log

import numpy as np

from lclr_torch.diagrams.cache import MAX_NODES
from lclr_torch.diagrams.product import times_row
from lclr_torch.diagrams.reduction import FULL
from lclr_torch.solvers.rules.prices import Descent, Priced, Problem, priced
from lclr_torch.solvers.rules.pruning import pruned
from lclr_torch.solvers.tolerance import largest_size

# Work is counted in the visits of a max-plus pass to a node, of a few nanoseconds each.
_CALL = 20_000  # Python's share of a step
_NEW_NODE = 20
_FIRST_PASSES = 10  # the share of the first turn
_LEAST_BUDGET, _BUDGET_PER_NODE, _MOST_BUDGET = 10**7, 10**4, 2**31
_MOST_STEPS = 300  # on the prices
_ROUNDING = 2.0**-46  # of a sum of scores


class Search:
    """For one example. It gives up when its work is spent, or when `must_stop()`.

    Attributes:
        chosen: the parts of the best allowed structure so far, or None.
    """

    def __init__(self, problem: Problem, must_stop: Callable[[], bool]) -> None:
        self.chosen: np.ndarray | None = None
        self._problem, self._must_stop = problem, must_stop
        self._to_beat, self._work = -inf, 0
        self._top = self._priced(problem, np.zeros(len(problem.units)))
        self._ceiling = self._top.bound

    @property
    def is_proven(self) -> bool:
        """Whether `chosen` is optimal or, if it is None, no structure is allowed."""
        return self._ceiling <= self._to_beat

    def run(self) -> None:
        budget = min(_LEAST_BUDGET + _BUDGET_PER_NODE * (self._work - _CALL), _MOST_BUDGET)
        share = _FIRST_PASSES * self._work
        self._lower_the_floor(min(self._work + share, budget))
        if self._ceiling == self._top.bound and self._goes_on(budget):
            self._break_ties()
        descent = Descent(self._problem, self._top)
        while descent.steps < _MOST_STEPS and self._goes_on(budget):
            self._lower_the_bound(descent, min(self._work + share, budget))
            share *= 2
            self._lower_the_floor(min(self._work + share, budget))
        self._lower_the_floor(budget)

    def _goes_on(self, until: int) -> bool:
        return not self.is_proven and self._work < until and not self._must_stop()

    def _priced(self, problem: Problem, prices: np.ndarray) -> Priced:
        answer = priced(problem.diagram, problem.rows, problem.scores, prices)
        self._work += _CALL + len(answer.best) + len(problem.rows.column)
        if not answer.is_allowed:
            return answer
        value = self._offer(problem.parts[answer.chosen])
        return answer if answer.excess.any() else answer._replace(bound=value)

    def _offer(self, chosen: np.ndarray) -> float:
        """Keep an allowed structure if it is the best so far. Returns its score."""
        terms = self._problem.scores[chosen]
        if (value := terms.sum()) > self._to_beat:
            self.chosen, self._to_beat = chosen, value + _ROUNDING * abs(terms).sum()
        return value

    def _lower_the_floor(self, until: int) -> None:
        """Each step down is meant to triple the size of a probe."""
        step, before = (self._top.bound - self._ceiling) / 4, inf
        while self._goes_on(until):
            ceiling, size = self._ceiling, self._probe(self._ceiling - step, until)
            if not size:
                return
            step = max(step, ceiling - self._ceiling, _ROUNDING * abs(ceiling))
            step, before = step * log(3) / log(min(max(size / before, 1.3), 9)), size

    def _probe(self, floor: float, until: int) -> int:
        """Returns a count of the nodes that it made, or 0 if it ran out of work."""
        problem, answer, dropped, size = self._problem, self._top, -inf, 1
        while answer.bound >= (floor := max(floor, self._to_beat)) and answer.excess.any():
            if not self._goes_on(until):
                return 0
            problem, regret = pruned(problem, answer.best, answer.bound - floor)
            dropped = max(dropped, min(answer.bound - regret, floor))
            row, prices = _worst_row(problem, answer), answer.prices.copy()
            room = min((until - self._work) // _NEW_NODE, MAX_NODES)
            product = times_row(problem.diagram, problem.rows, row, room, -1)
            made = room if product.root == FULL else len(product.children)
            n_nodes = len(problem.diagram.children) + made
            self._work += 2 * _CALL + len(answer.best) // 4 + _NEW_NODE * n_nodes
            if product.root == FULL:
                return 0
            problem, prices[row], size = problem._replace(diagram=product), 0.0, size + made
            answer = self._priced(problem, prices)
        self._ceiling = min(self._ceiling, max(dropped, answer.bound))
        return size

    def _break_ties(self) -> None:
        """No gap prunes structures that tie, but random scores find an allowed one among them."""
        tied, regret = pruned(self._problem, self._top.best, _ROUNDING * abs(self._ceiling))
        noise = np.random.default_rng(0).random(len(tied.parts))
        among = tied._replace(scores=noise, parts=np.arange(len(noise)))
        search: Search = Search(among, lambda: search.chosen is not None or self._must_stop())
        search.run()
        if search.chosen is not None:
            self._offer(tied.parts[search.chosen])
        elif search.is_proven:
            self._ceiling -= regret

    def _lower_the_bound(self, descent: Descent, until: int) -> None:
        if self._to_beat == -inf:  # a bound below every structure shows that none is allowed
            self._to_beat = -2 * largest_size(self._problem.scores) * len(self._problem.scores) - 1
        descent.aim = max(descent.aim, self._top.bound - self._ceiling)
        while descent.steps < _MOST_STEPS and self._goes_on(until):
            descent.record(self._priced(self._problem, descent.next_prices(self._to_beat)))
            self._top, self._ceiling = descent.top, min(self._ceiling, descent.last.bound)


def _worst_row(problem: Problem, answer: Priced) -> int:
    """The one on which the prices count most, or else the one that is most broken."""
    stakes = abs(answer.prices * answer.excess)
    return int((stakes if stakes.any() else abs(answer.excess) / problem.units).argmax())
