"""A diagram from a depth-first search of the tree, which solves each state of a place only once.

    structures(place) = ⋃ over its values of (the part, if it is 1) × ∏ structures(child)

The two values of a part share no structure, and nor do two children share a part, so these are the
diagram's own nodes. The values of an auxiliary column may share structures, and need a true union.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.compiling.propagation import (
    FREE,
    OTHER,
    Trail,
    new_trail,
    propagated,
    undo,
)
from lclr_torch.diagrams.compiling.states import Steps, advance, values_of, write_state
from lclr_torch.diagrams.compiling.tree import Tree
from lclr_torch.diagrams.hashing import bucket, mixed, table_size
from lclr_torch.diagrams.reduction import (
    FULL,
    NODES,
    UNIONS,
    Store,
    joined,
    new_store,
    node_of,
    union,
)
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, TRUE, Diagram
from lclr_torch.spaces.program import Program
from lclr_torch.spaces.rows import Columns
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import announced, inlined, internal, lean, signed, unsigned

_WORDS_PER_STATE = 4
_LEAST_WORK = 16  # of a step, beside its entries
_WIDE = 8  # entries in a state; with fewer, propagation costs more than it saves
_FIRST_CREDIT, _REWARD = 64, 8  # for each entry; and times the work that found a dead end
_CHECKPOINT = 64  # a forced place has no state, but for one in this many, which bounds a walk
_OPEN = -3  # in place of a node that is still being worked out
_PLACE, _NODE = 1, 2  # a state's record has these this far before its words
_USED, _STATES, _WORK, _CREDIT = range(4)


class Effort(NamedTuple):
    states: int
    work: int  # about one for each entry that is read


class Search(NamedTuple):
    program: Program
    columns: Columns
    tree: Tree
    steps: Steps
    trail: Trail
    reach: int  # of each propagation
    budget: Effort
    words: np.ndarray  # the records of the states that have been met
    table: np.ndarray  # where their words start, by their hash
    counts: np.ndarray  # the words that are used, the states, the work, and propagation's credit


class _Path(NamedTuple):
    """For each place from the root to the current one, how far its values have been tried."""

    value: np.ndarray
    untried: np.ndarray
    fixed: np.ndarray  # the length of the trail on arrival
    record: np.ndarray  # of its state, or 0
    so_far: np.ndarray  # the node of the values before this one
    product: np.ndarray  # the node of the children that are done, under this value


@interpreted_at_first
@announced("the compiler of decision diagrams", takes="about ten seconds")
def searched(
    program: Program, columns: Columns, tree: Tree, steps: Steps, ranks: np.ndarray, budget: Effort
) -> tuple[Diagram, Effort]:
    """The diagram, whose root is negative if there is none, and what it took.

    Args:
        ranks: as for `new_store`.
    """
    search, count = new_search(program, columns, tree, steps, budget), len(tree.end)
    has_unions = len(tree.column) > len(ranks) - FIRST_PART
    store = new_store(ranks, budget.states, budget.states if has_unions else 0)
    numbers = np.empty((4, count), np.int64)
    path = _Path(np.empty(count), np.empty(count), numbers[0], numbers[1], numbers[2], numbers[3])
    root = _root(search, path, store)
    made, unions = store.counts[NODES], store.counts[UNIONS]
    taken = Effort(max(search.counts[_STATES], made, unions), search.counts[_WORK])
    return Diagram(store.children[:made], store.first, root), taken


@internal
def new_search(
    program: Program, columns: Columns, tree: Tree, steps: Steps, budget: Effort
) -> Search:
    widest = 0
    for place in range(len(tree.column)):
        widest = max(widest, steps.context_start[place + 1] - steps.context_start[place])
    reach = 64 + 4 * widest if widest >= _WIDE else 0
    words = np.empty((_WORDS_PER_STATE + _NODE) * budget.states + widest + 2 * _NODE, np.int64)
    table, counts = np.zeros(table_size(budget.states), np.uint32), np.zeros(4, np.int64)
    counts[_CREDIT] = _FIRST_CREDIT * len(columns.row)
    return Search(
        program, columns, tree, steps, new_trail(program), reach, budget, words, table, counts
    )


@lean
def _root(search: Search, path: _Path, store: Store) -> int:
    tree, top = search.tree, len(search.tree.column)
    place, child, path.product[top] = top, signed(0), TRUE
    while not is_spent(search):
        if child < tree.end[place] and path.product[place] != FALSE:
            place, node = child, _arrive(search, path, child)
        elif place == top:
            return path.product[top]
        else:
            path.so_far[place], node = _with_value(search, path, store, place), _OPEN
            if path.so_far[place] < 0:
                return path.so_far[place]
        if node == _OPEN:
            if _take_next_value(search, path, place):
                child, path.product[place] = place + 1, TRUE
                continue
            node = search.words[path.record[place] - _NODE] = path.so_far[place]
        place, child = tree.parent[place], tree.end[place]
        path.product[place] = joined(store, node, path.product[place])
        if path.product[place] == FULL:
            break
    return FULL


@inlined
def is_spent(search: Search) -> bool:
    counts, room = search.counts, search.budget.states
    is_full = counts[_STATES] >= room or counts[_USED] >= (_WORDS_PER_STATE + _NODE) * room
    return is_full or counts[_WORK] >= search.budget.work


@inlined
def _arrive(search: Search, path: _Path, place: int) -> int:
    """The node of the place's state if that has been met, and else `_OPEN`."""
    column, record = search.tree.column[place], len(search.words)
    if not is_forced(search, column) or place % _CHECKPOINT == 0:
        record, is_new = look_up(search, place)
        if not is_new:
            return search.words[record - _NODE]
    first, path.untried[place] = candidates(search, column)
    path.value[place], path.fixed[place] = first - 1, search.trail.length[0]
    path.record[place], path.so_far[place] = record, FALSE
    return _OPEN


@inlined
def _take_next_value(search: Search, path: _Path, place: int) -> bool:
    """False if no value is left that the rows allow."""
    while True:
        undo(search.columns, search.trail, path.fixed[place])
        if path.untried[place] == 0 or is_spent(search):
            return False
        path.untried[place] -= 1
        path.value[place] += 1
        if take(search, place, path.value[place]):
            return True


@inlined
def _with_value(search: Search, path: _Path, store: Store, place: int) -> int:
    """The node of the values so far, with the one whose children are now done."""
    part, product = FIRST_PART + search.tree.column[place], path.product[place]
    if part >= store.first:
        return union(store, path.so_far[place], product)
    return node_of(store, path.so_far[place], part, product) if path.value[place] else product


@inlined
def is_forced(search: Search, column: int) -> bool:
    return search.trail.value[column] != FREE and search.trail.value[column] != OTHER


@inlined
def candidates(search: Search, column: int) -> tuple[float, float]:
    """As `values_of`, with what propagation has found."""
    if is_forced(search, column):
        return np.float64(search.trail.value[column]), 1.0
    return values_of(search.program, search.steps, column)


@inlined
def take(search: Search, place: int, value: float) -> bool:
    """Give a place's column a value. False if that plainly leads nowhere.

    Propagation goes on only while it has credit, which it earns by the work that it saves.
    """
    column = search.tree.column[place]
    program, columns, trail = search.program, search.columns, search.trail
    if is_forced(search, column):
        search.counts[_CREDIT] += _work_of_state(search, place)
    search.counts[_WORK] += _LEAST_WORK // 4 + columns.start[column + 1] - columns.start[column]
    if not advance(search.steps, column, value):
        return False
    if search.reach == 0 or trail.value[column] != FREE:
        return True
    reach = search.reach if search.counts[_CREDIT] > 0 else 0
    holds, work = propagated(program, columns, trail, column, signed(value), reach)
    search.counts[_WORK] += work
    search.counts[_CREDIT] += 1 + (-work if holds else _REWARD * work)
    return holds


@inlined
def _work_of_state(search: Search, place: int) -> int:
    return _LEAST_WORK + search.steps.context_start[place + 1] - search.steps.context_start[place]


@inlined
def look_up(search: Search, place: int) -> tuple[int, bool]:
    """The record of the place's current state, and whether it is new."""
    words, table, steps = search.words, search.table, search.steps
    start = search.counts[_USED] + _NODE
    words[start - _PLACE] = place
    stop, code = write_state(steps, place, words, start), np.uint64(0)
    search.counts[_WORK] += _work_of_state(search, place)
    for k in range(unsigned(start - _PLACE), unsigned(stop)):
        code = mixed(code, np.int64(words[k]).view(np.uint64))
    slot = bucket(code, len(table))
    while table[slot]:
        other, k = signed(table[slot]), -_PLACE
        while start + k < stop and words[unsigned(other + k)] == words[unsigned(start + k)]:
            k += 1
        if start + k == stop:
            return other, False
        slot = unsigned((slot + 1) & (len(table) - 1))
    table[slot], search.counts[_USED] = start, stop
    search.counts[_STATES] += 1
    return start, True
