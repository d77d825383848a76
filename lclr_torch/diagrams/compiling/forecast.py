"""How many states a search would meet, estimated from random dives.

If m dives reach a place and r of them find a state that an earlier one found, the place has about
m²/2r states, as in the birthday problem. States that are unequally likely repeat sooner, so the
estimate errs low, and a space is not refused by mistake.
"""

import numpy as np

from lclr_torch.diagrams.compiling.propagation import FREE, undo
from lclr_torch.diagrams.compiling.search import (
    Effort,
    Search,
    candidates,
    is_forced,
    is_spent,
    look_up,
    new_search,
    take,
)
from lclr_torch.diagrams.compiling.states import Steps, chance_of_one
from lclr_torch.diagrams.compiling.tree import Tree
from lclr_torch.diagrams.hashing import bucket, mixed
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import Columns
from lclr_torch.support.jit import announced, lean

_WATCHED = 64  # about this many places, whose states stand for those of the others
_FIRST_DIVES = 16
_LEVEL = 1.25  # an estimate that grows by less, as the dives double, has levelled off
_CERTAIN = 2**20  # a probability of 1


@announced("the forecast of a diagram's size")
def forecast(
    program: Program, columns: Columns, tree: Tree, steps: Steps, budget: Effort, enough: float
) -> tuple[float, int]:
    """The states, and the place with the most. It stops if they level off or exceed `enough`."""
    search, stride = new_search(program, columns, tree, steps, budget), len(tree.column) // _WATCHED
    stride |= 1  # an odd one seldom falls in step with the columns' own pattern
    seen = np.zeros((len(tree.column) // stride + 1, 2))  # visits, and repeats among them
    dive, dives, before = 0, _FIRST_DIVES, 0.0
    while True:
        while dive < dives and not is_spent(search):
            _dive(search, dive, stride, seen)
            dive += 1
        states, most, widest = 0.0, -1.0, 0
        for k in range(len(seen)):
            here = (seen[k, 0] - seen[k, 1]) * max(seen[k, 0] / (2 * seen[k, 1] + 2), 1.0)
            states += stride * here
            if here > most:
                most, widest = here, k * stride
        if states > enough or states <= _LEVEL * before or dive < dives:
            return states, widest
        dives, before = 2 * dives, states


@lean
def _dive(search: Search, dive: int, stride: int, seen: np.ndarray) -> None:
    """Give each column a value at random. A dead end ends only its own subtree."""
    tree, place, code = search.tree, 0, mixed(np.uint64(1), np.uint64(dive))
    while place < len(tree.column) and not is_spent(search):
        column, fixed = tree.column[place], search.trail.length[0]
        if place % stride == 0 and not is_forced(search, column):
            seen[place // stride, 0] += 1
            seen[place // stride, 1] += not look_up(search, place)[1]
        code = mixed(code, code >> np.uint64(29))
        first, count = candidates(search, column)
        draw = bucket(code, _CERTAIN) / _CERTAIN
        if search.trail.value[column] == FREE:
            draw = 0.5 * (draw < chance_of_one(search.steps, column))
        step, is_taken = np.floor(draw * count), False
        for more in range(int(min(count, 2.0))):
            is_taken = take(search, place, first + (step + more) % count)
            if is_taken:
                break
            undo(search.columns, search.trail, fixed)
        place = place + 1 if is_taken else tree.end[place]
    undo(search.columns, search.trail, 0)
