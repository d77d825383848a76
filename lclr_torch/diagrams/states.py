"""Building a diagram top-down, with a layer for each column.

A state is the partial sums of the open rows. Paths that reach the same state have the same
completions, and so share it. An arc is dropped if the remaining columns cannot complete some row.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.hashing import bucket, mixed, table_size
from lclr_torch.diagrams.partial_sums import SETTLED, limits_of, scale_of, windows
from lclr_torch.spaces.program import FEASIBILITY, Program
from lclr_torch.spaces.rows import Columns
from lclr_torch.support.jit import inlined, internal, lean, signed, unsigned

_SUMS_PER_STATE = 24  # on average; wider states count as more than one against the budget
_MOST_SUMS = 2**25  # in one layer, which bounds the memory
_FLOOR, _CEILING, _SAFE_FLOOR, _SAFE_CEILING, _WEIGHT, _SLACK = range(6)


class Layers(NamedTuple):
    """States are numbered from 0, layer by layer. The last layer has one at most."""

    starts: np.ndarray  # (columns + 2,) the first state of each layer; empty if over the budget
    arcs: np.ndarray  # uint32 (arcs, 3): the state, the next state, and whether the value is 1


class _Steps(NamedTuple):
    """For each entry of `Columns`, what it does to a state."""

    start: np.ndarray  # (columns + 1,)
    slot: np.ndarray  # where its row's sum is kept while the row is open
    opens: np.ndarray  # bool
    ends: np.ndarray  # bool (columns,): whether the column is the last of all its rows
    numbers: np.ndarray  # (entries, 6), in the row's units
    n_slots: int


@internal
def expanded(program: Program, columns: Columns, order: np.ndarray, max_nodes: int) -> Layers:
    steps = _steps_of(program, columns, order)
    width, starts = steps.n_slots, np.zeros(len(order) + 2, np.int64)
    here, below = np.full(max(width, 1), SETTLED), np.empty(0)
    arcs, n_arcs, table = np.empty((1024, 3), np.uint32), 0, np.empty(0, np.uint32)
    budget = max_nodes * _SUMS_PER_STATE // max(width, _SUMS_PER_STATE)
    starts[1] = 1
    for layer, column in enumerate(order):
        count = starts[layer + 1] - starts[layer]
        most = _count_arcs(program, steps, column, here, count)
        if starts[layer + 1] > budget or n_arcs + most > 3 * budget or most * width > _MOST_SUMS:
            return Layers(starts[:0], arcs)
        room = signed(most)
        if len(arcs) < n_arcs + room:
            arcs = _grown(arcs, n_arcs, 2 * (n_arcs + room))
        if len(below) < room * width:
            below = np.empty(2 * room * width)
        if len(table) < table_size(room):
            table = np.empty(table_size(room), np.uint32)
        in_use = table[: table_size(room)]
        n_arcs = _fill(program, steps, column, here, below, in_use, starts[layer:], arcs, n_arcs)
        here, below = below, here
    return Layers(starts, arcs[:n_arcs])


@internal
def _grown(arcs: np.ndarray, used: int, size: int) -> np.ndarray:
    more = np.empty((size, 3), np.uint32)
    for arc in range(used):
        more[arc, 0], more[arc, 1], more[arc, 2] = arcs[arc, 0], arcs[arc, 1], arcs[arc, 2]
    return more


@internal
def _steps_of(program: Program, columns: Columns, order: np.ndarray) -> _Steps:
    """Go from the last layer to the first, and add up what the rest of each row can give."""
    n_rows, n_entries = len(program.row_lower), len(columns.row)
    slot, opens = np.empty(n_entries, np.uint32), np.empty(n_entries, np.bool_)
    numbers, rows = np.empty((n_entries, 6)), np.zeros((n_rows, 3))  # scale, least and most
    seen = np.zeros(n_rows, np.int64)
    slots, idle = np.empty_like(seen), np.empty_like(seen)
    ends, n_slots, n_idle = np.ones(len(order), np.bool_), 0, 0
    for column in order[::-1]:
        entries = range(columns.start[column], columns.start[column + 1])
        for entry in entries:
            row = columns.row[entry]
            if seen[row] == 0:
                rows[row, 0] = scale_of(program, row)
                if n_idle == 0:
                    idle[0], n_idle, n_slots = n_slots, 1, n_slots + 1
                slots[row], n_idle = idle[n_idle - 1], n_idle - 1
            ends[column] &= seen[row] == 0
            seen[row] += 1
            slot[entry] = slots[row]
            opens[entry] = seen[row] == program.start[row + 1] - program.start[row]
            lower, upper = limits_of(program, row, rows[row, 0])
            for k, bound in enumerate(windows(lower, upper, rows[row, 1], rows[row, 2])):
                numbers[entry, k] = bound
            weight = numbers[entry, _WEIGHT] = columns.coefficient[entry] * rows[row, 0]
            numbers[entry, _SLACK] = FEASIBILITY * rows[row, 0]
            terms = np.rint(weight * program.lower[column]), np.rint(weight * program.upper[column])
            rows[row, 1] += min(terms)
            rows[row, 2] += max(terms)
        for entry in entries:
            if opens[entry]:
                idle[n_idle], n_idle = slot[entry], n_idle + 1
    return _Steps(columns.start, slot, opens, ends, numbers, n_slots)


@inlined
def _values(
    program: Program, steps: _Steps, column: int, states: np.ndarray, at: int
) -> tuple[float, float]:
    """The first value worth trying from a state, and how many there are."""
    least, most = program.lower[column], program.upper[column]
    if program.integral[column] and most - least <= 1:
        return least, most - least + 1
    for entry in range(steps.start[column], steps.start[column + 1]):
        total = 0.0 if steps.opens[entry] else states[at + steps.slot[entry]]
        if total != SETTLED:
            weight = steps.numbers[entry, _WEIGHT]
            by_floor = (steps.numbers[entry, _FLOOR] - total) / weight
            by_ceiling = (steps.numbers[entry, _CEILING] - total) / weight
            # A continuous value uses the tolerance only if it must, or errors would add up.
            slack = -0.5 if program.integral[column] else steps.numbers[entry, _SLACK]
            slack /= abs(weight)
            share = 1.0 if program.integral[column] else 0.75
            least = max(least, (by_floor if weight > 0 else by_ceiling) + slack)
            most = min(most, (by_ceiling if weight > 0 else by_floor) - share * slack)
    if program.integral[column]:
        count = max(np.floor(most) - np.ceil(least) + 1, 0.0)
        # If no row stays open, all values lead to one state. The first may fail by rounding.
        return np.ceil(least), min(count, 2.0) if steps.ends[column] else count
    if least == -np.inf:  # nothing bounds the column any more
        least = 0.0
    return min(least, most), 1.0  # if that is too little, a row says so


@lean
def _count_arcs(
    program: Program, steps: _Steps, column: int, here: np.ndarray, count: int
) -> float:
    total = 0.0
    for state in range(count):
        total += _values(program, steps, column, here, state * steps.n_slots)[1]
    return total


@lean
def _fill(
    program: Program,
    steps: _Steps,
    column: int,
    here: np.ndarray,
    below: np.ndarray,
    table: np.ndarray,
    starts: np.ndarray,
    arcs: np.ndarray,
    n_arcs: int,
) -> int:
    """Write the next layer's states, its end `starts[2]` and the arcs into it."""
    width, count = steps.n_slots, 0
    table[:] = 0
    for state in range(starts[1] - starts[0]):
        first, n_values = _values(program, steps, column, here, state * width)
        for step in range(signed(n_values)):
            for slot in range(width):
                below[unsigned(count * width + slot)] = here[unsigned(state * width + slot)]
            if _advance(steps, column, first + step, below, count * width):
                child = _number(below, width, count, table)
                count += child == count
                arcs[n_arcs, 0], arcs[n_arcs, 1] = starts[0] + state, starts[1] + child
                arcs[n_arcs, 2], n_arcs = first + step == 1, n_arcs + 1
    starts[2] = starts[1] + count
    return n_arcs


@inlined
def _advance(steps: _Steps, column: int, value: float, states: np.ndarray, at: int) -> bool:
    """Add a column's value to the state at `at`. False if some row can then no longer hold."""
    numbers = steps.numbers
    for entry in range(unsigned(steps.start[column]), unsigned(steps.start[column + 1])):
        place = unsigned(at + steps.slot[entry])
        total = 0.0 if steps.opens[entry] else states[place]
        if total != SETTLED:
            total += np.rint(numbers[entry, _WEIGHT] * value)
            if not numbers[entry, _FLOOR] <= total <= numbers[entry, _CEILING]:
                return False
            is_safe = numbers[entry, _SAFE_FLOOR] <= total <= numbers[entry, _SAFE_CEILING]
            states[place] = SETTLED if is_safe else total
    return True


@inlined
def _number(states: np.ndarray, width: int, new: int, table: np.ndarray) -> int:
    """Of the state equal to the one just written as `new`. The table holds numbers from 1."""
    code = np.uint64(0)
    for slot in range(width):
        code = mixed(code, np.float64(states[unsigned(new * width + slot)]).view(np.uint64))
    place = bucket(code, len(table))
    while table[place]:
        other, equal = signed(table[place]) - 1, True
        for slot in range(width):
            equal &= states[unsigned(other * width + slot)] == states[unsigned(new * width + slot)]
        if equal:
            return other
        place = unsigned((place + 1) & (len(table) - 1))
    table[place] = new + 1
    return new
