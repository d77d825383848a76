"""The benchmark's spaces, as a user would declare them: each gives variables and constraints."""

import cvxpy as cp
import numpy as np

Declaration = tuple[list[cp.Variable], list[cp.Constraint]]


def _booleans(name: str, *shape: int) -> cp.Variable:
    return cp.Variable(shape, boolean=True, name=name)


def path(side: int) -> Declaration:
    """From corner to corner of a square grid, by steps to the right and down."""
    nodes = np.arange(side * side).reshape(side, side)
    steps = (nodes[:, :-1], nodes[:, 1:]), (nodes[:-1], nodes[1:])
    arcs = np.array(sorted(arc for ends in steps for arc in zip(*map(np.ravel, ends), strict=True)))
    used, at = _booleans("used", len(arcs)), np.eye(side * side)
    return [used], [(at[arcs[:, 0]] - at[arcs[:, 1]]).T @ used == at[0] - at[-1]]


def knapsack(items: int) -> Declaration:
    """Two limits of 20, on weights of 3 to 8 in hundredths."""
    weights = np.random.default_rng(0).integers(300, 800, (2, items)) / 100
    taken = _booleans("taken", items)
    return [taken], [weights @ taken <= 20]


def whole_knapsack(items: int) -> Declaration:
    """One limit of 4 for each item, on whole weights below 30."""
    taken = _booleans("taken", items)
    return [taken], [np.random.default_rng(0).integers(1, 30, items) @ taken <= 4 * items]


def matching(side: int) -> Declaration:
    paired = _booleans("paired", side, side)
    return [paired], [cp.sum(paired, axis=axis) <= 1 for axis in (0, 1)]


def sudoku(box: int) -> Declaration:
    """A row of the variable for each cell, and a column for each digit."""
    side = box * box
    filled, (row, column) = _booleans("filled", side**2, side), np.divmod(range(side**2), side)
    units = row, column, row // box * box + column // box
    once = [np.equal.outer(range(side), unit).astype(float) @ filled == 1 for unit in units]
    return [filled], [cp.sum(filled, axis=1) == 1, *once]


def addition(length: int) -> Declaration:
    """Two numbers and their sum, as one-hot digits with the lowest first."""
    numbers = [_booleans(name, length, 10) for name in "ab"] + [_booleans("sum", length + 1, 10)]
    a, b, total = (number @ np.arange(10) for number in numbers)
    out = cp.Variable(length, boolean=True)
    carried = cp.hstack([0, out])
    columns = [a + b + carried[:-1] == total[:-1] + 10 * out, total[-1] == out[-1]]
    return numbers, [*(cp.sum(number, axis=1) == 1 for number in numbers), *columns]


def rationale() -> Declaration:
    """At most 8 of 40 words, in at most 2 spans."""
    kept = _booleans("kept", 40)
    return [kept], [cp.sum(kept) <= 8, cp.norm1(cp.diff(cp.hstack([0, kept, 0]))) <= 4]


def bio_tags() -> Declaration:
    """Tags of 4 kinds of span on 25 words. A tag I follows the B or the I of its own kind."""
    tags = _booleans("tags", 25, 9)
    begins, inside = tags[:, 1:5], tags[:, 5:]
    continues = inside[1:] <= begins[:-1] + inside[:-1]
    return [tags], [cp.sum(tags, axis=1) == 1, inside[0] == 0, continues]
