"""Branch and price over fragments.

A *fragment* is a set of node matches that matched edges join: a subtree that the two forests have
in common. Every matching falls apart into fragments that share no node, and gains what they gain.
So the problem is to pack fragments, with a row for each node. There are too many to list; the LP
starts with none, and `pricing` finds those that its prices make attractive.

Give each row any price ≥ 0, and raise the prices until no fragment gains more than it pays. Then no
matching gains more than Σ price · limit. A branch is closed only when this bound, computed afresh
from the gains, is within `_GAP` of a matching that was itself evaluated afresh. So the simplex
method's rounding can cost time, or a hand-over to HiGHS, but never the optimum.

Once the LP is solved and its point is fractional, one node match is first required and then
forbidden, depth first.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.kernels.forests import cuts, master, rounding, tableau
from lclr_torch.solvers.kernels.forests.gains import Forests
from lclr_torch.solvers.kernels.forests.master import Master
from lclr_torch.solvers.kernels.forests.pricing import Pricing, new_pricing
from lclr_torch.solvers.kernels.forests.rounding import Incumbent
from lclr_torch.solvers.kernels.forests.rows import Rows
from lclr_torch.solvers.kernels.forests.tableau import OPTIMAL, ROWS, STALLED, WORK
from lclr_torch.support.jit import inlined, internal, lean, signed

_GAP = 1e-9  # in units of the best gain
_SMOOTHING = 0.4  # the pull of the best prices so far on the LP's, which swing wildly
_ROUNDS_PER_CUTS = 3
_MAX_BYTES = 2**30
_CLOSED, _FRACTIONAL, _GIVEN_UP = 0, 1, 2


class _Search(NamedTuple):
    forests: Forests
    rules: Rows
    best: Incumbent
    pricing: Pricing
    point: np.ndarray  # (2n, m): the LP's solution
    prices: np.ndarray
    centre: np.ndarray  # the prices with the lowest bound in this branch
    budget: np.ndarray  # (1,): the work that is left
    stop: np.ndarray  # (1,): another thread may set it


@internal
def prove(forests: Forests, rules: Rows, best: Incumbent, work: float, stop: np.ndarray) -> bool:
    """Improve `best`. True if no matching is better, and False if the search gave up."""
    n, m, root = forests.graphs.n, forests.graphs.m, master.new_root(forests, rules)
    size, point, budget = len(root.lp.limit), np.empty((2 * n, m)), np.empty(1)
    budget[0] = work
    prices, centre = np.empty(size), np.empty(size)
    search = _Search(forests, rules, best, new_pricing(n, m), point, prices, centre, budget, stop)
    # A branch waits at its depth while its child runs, and then goes on without the child's cell.
    branches, cells, depth = [root], np.empty((size, 2), np.int64), 0
    while True:
        state = _solve_branch(search, branches[depth])
        if state == _GIVEN_UP:
            _round(search, branches[depth])
            return False
        if state == _CLOSED:
            if depth == 0:
                return True
            depth -= 1
            master.forbid(branches[depth], cells[depth, 0], cells[depth, 1])
            continue
        i, j = cells[depth, 0], cells[depth, 1] = rounding.branching_cell(forests, point)
        too_deep = depth * root.lp.body.nbytes > _MAX_BYTES
        if i < 0 or too_deep or not master.has_room(branches[depth], signed(1)):
            return False
        depth += 1
        if depth == len(branches):
            branches.append(master.new_like(root))
        master.split(branches[depth - 1], branches[depth], i, j)


@lean
def _solve_branch(search: _Search, branch: Master) -> int:
    """Add fragments and rows until the bound closes the branch, or the LP is solved."""
    forests, best, lp = search.forests, search.best, branch.lp
    lowest, smoothing, rounds = np.inf, 0.0, 0
    search.centre[:] = 0.0
    while True:
        status, rounds = tableau.optimise(lp), rounds + 1
        if status == OPTIMAL and rounds % _ROUNDS_PER_CUTS == 0 and _add_cuts(search, branch):
            status = tableau.optimise(lp)
        if status == STALLED or not _may_go_on(search, branch):
            return _GIVEN_UP
        smoothing = smoothing if status == OPTIMAL else 0.0
        bound = _price(search, branch, status, smoothing, lowest)
        lowest = min(lowest, bound)
        if lowest <= best.value[0] + _GAP:
            return _CLOSED
        if master.add_fragments(branch, forests, search.pricing, status != OPTIMAL):
            smoothing = _SMOOTHING
        elif smoothing > 0:
            smoothing = 0.0  # only the LP's own prices can show that it is solved
        elif status != OPTIMAL:
            return _GIVEN_UP
        else:
            _round(search, branch)
            if lowest <= best.value[0] + _GAP:
                return _CLOSED
            if not _add_cuts(search, branch):
                return _FRACTIONAL


@inlined
def _price(search: _Search, branch: Master, ray: int, smoothing: float, lowest: float) -> float:
    prices, centre, n_rows = search.prices, search.centre, branch.lp.tally[ROWS]
    master.read_prices(branch.lp, ray, prices)
    for row in range(n_rows):
        prices[row] += smoothing * (centre[row] - prices[row])
    bound = master.upper_bound(branch, search.forests, search.pricing, prices)
    if bound < lowest:
        for row in range(n_rows):
            centre[row] = prices[row]
    return bound


@inlined
def _round(search: _Search, branch: Master) -> None:
    master.read_point(branch.lp, search.point)
    rounding.try_rounding(search.best, search.forests, search.rules, search.point)


@inlined
def _add_cuts(search: _Search, branch: Master) -> bool:
    # Where every edge match gains, the LP has no wish to break an "if".
    if not (search.forests.has_losing_edges or len(search.rules.limit)):
        return False
    before = branch.lp.tally[ROWS]
    master.read_point(branch.lp, search.point)
    cuts.add_broken_rules(branch, search.rules, search.point)
    cuts.add_broken_ifs(branch, search.forests, search.point)
    return branch.lp.tally[ROWS] > before


@inlined
def _may_go_on(search: _Search, branch: Master) -> bool:
    search.budget[0] -= branch.lp.tally[WORK]
    branch.lp.tally[WORK] = 0
    return search.budget[0] > 0 and not search.stop[0]
