"""States: all that a subtree needs to know about the values above it.

A state has the partial sum of each open row that reaches into the subtree. A row with only one 0/1
column left is just a bound on that column, and all such rows of a column are kept as one. Values
that lead to the same state have the same completions.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.compiling.tree import Tree
from lclr_torch.diagrams.partial_sums import SETTLED, limits_of, scale_of, windows
from lclr_torch.spaces.program import FEASIBILITY, Program
from lclr_torch.spaces.rows import Columns
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import compiled, inlined, internal, signed, unsigned

_FLOOR, _CEILING, _SAFE_FLOOR, _SAFE_CEILING, _WEIGHT, _SLACK, _LEAST = range(7)
_BEFORE, _AFTER, _EARLIER, _BITS = range(4)
_WORD, _EITHER = 63, 3  # the bits of a word that are used; the code of a column that is free
_EXACT = 2.0**52


class Steps(NamedTuple):
    """What each entry of `Columns` does to a state. One more entry stands for none.

    Attributes:
        links: (entries + 1, 4): the entries before and after it in its row; if it leaves only a
            bound, the one that left the last bound on that column, or else −1; its code's bits.
        context: the entries whose codes make up the state of each place, from its `context_start`.
    """

    start: np.ndarray  # (columns + 1,)
    numbers: np.ndarray  # (entries, 7), in the row's units
    links: np.ndarray
    context_start: np.ndarray
    context: np.ndarray
    sums: np.ndarray  # (entries + 1,) its row's partial sum under the current values
    codes: np.ndarray  # (entries + 1,) what the state keeps of that sum


@interpreted_at_first
@compiled
def steps_of(program: Program, columns: Columns, tree: Tree) -> Steps:
    none = len(columns.row)
    numbers, links = np.empty((none, 7)), np.full((none + 1, 4), none)
    _write_windows(program, columns, tree, numbers, links)
    context_start, context = _contexts(program, columns, tree, links)
    sums, codes = np.zeros(none + 1), np.full(none + 1, _EITHER)
    return Steps(columns.start, numbers, links, context_start, context, sums, codes)


@internal
def _write_windows(
    program: Program, columns: Columns, tree: Tree, numbers: np.ndarray, links: np.ndarray
) -> None:
    """Go from the last place to the first, and add up what the rest of each row can give."""
    n_rows, none = len(program.row_lower), len(columns.row)
    rest, reach, after = np.zeros((n_rows, 2)), np.zeros((n_rows, 2)), np.full(n_rows, none)
    scales = np.empty(n_rows)
    for row in range(n_rows):
        scales[row] = scale_of(program, row)
    for column in tree.column[::-1]:
        for entry in range(columns.start[column], columns.start[column + 1]):
            row = columns.row[entry]
            links[entry, _AFTER], links[after[row], _BEFORE], after[row] = after[row], entry, entry
            lower, upper = limits_of(program, row, scales[row])
            for k, bound in enumerate(windows(lower, upper, rest[row, 0], rest[row, 1])):
                numbers[entry, k] = bound
            weight = numbers[entry, _WEIGHT] = columns.coefficient[entry] * scales[row]
            numbers[entry, _SLACK] = FEASIBILITY * scales[row]
            terms = np.rint(weight * program.lower[column]), np.rint(weight * program.upper[column])
            rest[row, 0] += min(terms)
            rest[row, 1] += max(terms)
            reach[row, 0] += min(min(terms), 0.0)
            reach[row, 1] += max(max(terms), 0.0)
    for entry, row in enumerate(columns.row):
        sums, bits = reach[row, 1] - reach[row, 0] + 1, 1
        while bits <= _WORD and (scales[row] != 1 or sums >= _EXACT or sums >= 1 << bits):
            bits += 1
        numbers[entry, _LEAST], links[entry, _BITS] = reach[row, 0], bits


@internal
def _contexts(
    program: Program, columns: Columns, tree: Tree, links: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """An entry is in the state of each place below its own, down to that of the next to read it."""
    none, count = len(columns.row), len(tree.column)
    place, reader, latest = np.empty(none, np.int64), np.full(none, none), np.full(count, none)
    for here, column in enumerate(tree.column):
        place[columns.start[column] : columns.start[column + 1]] = here
    for column in tree.column:
        for entry in range(columns.start[column], columns.start[column + 1]):
            after = reader[entry] = links[entry, _AFTER]
            links[entry, _EARLIER] = -1
            if after != none and links[after, _AFTER] == none:
                last = tree.column[place[after]]
                if program.integral[last] and program.lower[last] == 0 and program.upper[last] == 1:
                    if latest[last] != none:
                        reader[latest[last]] = entry
                    links[entry, _EARLIER], links[entry, _BITS] = latest[last], 2
                    latest[last] = entry
    start, context = np.zeros(count + 2, np.int64), np.empty(0, np.uint32)
    for is_counted in (False, True):
        for entry in range(none):
            here = place[entry if reader[entry] == none else reader[entry]]
            while here != place[entry]:
                if is_counted:
                    context[start[here + 1]] = entry
                start[here + (1 if is_counted else 2)] += 1
                here = tree.parent[here]
        if not is_counted:
            for here in range(2, count + 2):
                start[here] += start[here - 1]
            context = np.empty(start[-1], np.uint32)
    return start[:-1], context


@inlined
def values_of(program: Program, steps: Steps, column: int) -> tuple[float, float]:
    """The first value worth trying, and how many there are."""
    least, most, ends = program.lower[column], program.upper[column], True
    if program.integral[column] and most - least <= 1:
        return least, most - least + 1
    for entry in range(steps.start[column], steps.start[column + 1]):
        total = _sum_before(steps, entry)
        ends &= steps.links[entry, _AFTER] == len(steps.numbers)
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
        return np.ceil(least), min(count, 2.0) if ends else count
    if least == -np.inf:  # nothing bounds the column any more
        least = 0.0
    return min(least, most), 1.0  # if that is too little, a row says so


@inlined
def chance_of_one(steps: Steps, column: int) -> float:
    """For a 0/1 column, if each row spreads its slack evenly over the columns that it has left."""
    zero = one = 1.0
    for entry in range(steps.start[column], steps.start[column + 1]):
        numbers, total = steps.numbers[entry], _sum_before(steps, entry)
        weight, above, below = numbers[_WEIGHT], 1.0, 1.0
        if total != SETTLED and numbers[_CEILING] < np.inf:
            spread = numbers[_CEILING] - numbers[_SAFE_CEILING] + abs(weight)
            above = (numbers[_CEILING] - total - min(weight, 0.0)) / spread
        if total != SETTLED and numbers[_FLOOR] > -np.inf:
            spread = numbers[_SAFE_FLOOR] - numbers[_FLOOR] + abs(weight)
            below = (total + max(weight, 0.0) - numbers[_FLOOR]) / spread
        zero, one = (
            min(zero, below if weight > 0 else above),
            min(one, above if weight > 0 else below),
        )
    return one / (zero + one) if zero + one > 0 else 0.5


@inlined
def _sum_before(steps: Steps, entry: int) -> float:
    return steps.sums[unsigned(steps.links[entry, _BEFORE])]


@inlined
def advance(steps: Steps, column: int, value: float) -> bool:
    """Add a column's value to its rows. False if some row can then no longer hold."""
    numbers, links = steps.numbers, steps.links
    for entry in range(unsigned(steps.start[column]), unsigned(steps.start[column + 1])):
        total = _sum_before(steps, entry) + np.rint(numbers[entry, _WEIGHT] * value)
        if not _fits(numbers, entry, total):
            return False
        if numbers[entry, _SAFE_FLOOR] <= total <= numbers[entry, _SAFE_CEILING]:
            total = SETTLED
        if links[entry, _EARLIER] >= 0:
            last = unsigned(links[entry, _AFTER])
            may_be_one = _fits(numbers, last, total + np.rint(numbers[last, _WEIGHT]))
            code = signed(_fits(numbers, last, total)) + 2 * signed(may_be_one)
            code &= steps.codes[unsigned(links[entry, _EARLIER])]
            if code == 0:
                return False
        elif links[entry, _BITS] > _WORD:
            code = np.float64(total).view(np.int64)
        else:
            code = signed(0 if total == SETTLED else total - numbers[entry, _LEAST] + 1)
        steps.sums[entry], steps.codes[entry] = total, code
    return True


@inlined
def _fits(numbers: np.ndarray, entry: int, total: float) -> bool:
    return total == SETTLED or numbers[entry, _FLOOR] <= total <= numbers[entry, _CEILING]


@inlined
def write_state(steps: Steps, place: int, words: np.ndarray, at: int) -> int:
    """Pack a place's state into the words from `at` on. Returns where it ends."""
    word, used = signed(0), signed(0)
    for k in range(unsigned(steps.context_start[place]), unsigned(steps.context_start[place + 1])):
        entry = steps.context[k]
        bits = steps.links[entry, _BITS]
        if used and used + bits > _WORD:
            words[at], at, word, used = word, at + 1, signed(0), signed(0)
        word, used = word | steps.codes[entry] << used, used + bits
    words[at] = word
    return at + 1
