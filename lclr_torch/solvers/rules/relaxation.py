"""Which rows of a space are left out, so that the others have a diagram.

Rows of one *kind* are equally long, and are all equalities or all not. That is what a vectorised
constraint gives, in whatever order its rows and variables come. A kind with few, long rows is
likely to tie distant parts together, and is cheap to bring in on demand.
"""

from collections.abc import Iterator

import numpy as np

from lclr_torch.diagrams.cache import ENTRY_BYTES, MAX_NODES, Found, diagram_of, key_of, memory
from lclr_torch.diagrams.product import in_whole_units
from lclr_torch.solvers.rules.prices import Problem
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.program import Program, program_from
from lclr_torch.spaces.space import Space

_FEW_ROWS = 256  # of a kind that may be left out
_RARE = 4  # a length that fewer rows have counts only by its order of magnitude
_EQUALITY = 32  # as hard to price as this many inequalities
_MOST_TRIES = 3
_LEAST_NODES, _NODES_PER_ENTRY = 5_000, 20  # for declared rows that stay; a failure must be cheap


def relaxation_of(space: Space) -> Problem | None:
    """Of a space that has added rows. Its scores, which hold the mask, are still to be set."""
    key = "relaxation", key_of(space)
    if (found := memory.get(key)) is None:
        found = _relaxation(space) or ()
        arrays = (found.diagram.children, found.parts, *found.rows) if found else ()
        memory.put(key, found, ENTRY_BYTES + sum(array.nbytes for array in arrays))
    return found or None


def _relaxation(space: Space) -> Problem | None:
    added, n_parts = space.added, space.n_parts
    assert added is not None
    for is_wide in _choices(space, added):
        if isinstance(diagram := _diagram_with(space, added, ~is_wide), Diagram):
            matrix = added.matrix[is_wide][:, :n_parts]
            limits = added.row_lower[is_wide], added.row_upper[is_wide]
            rows = in_whole_units(program_from(matrix, *limits, lower=added.lower[:n_parts]))
            squares = rows.matrix.power(2).sum(axis=1) / np.maximum(np.diff(rows.start), 1)
            units = np.sqrt(np.maximum(squares, 1))
            return Problem(diagram, rows, units, np.empty(0), np.arange(n_parts))
    return None


def _diagram_with(space: Space, added: Program, is_kept: np.ndarray) -> Found:
    """Of the space's structure, if any, and some of the added rows."""
    base = Space(space.blocks, space.structure)
    if not (is_kept.any() or space.has_auxiliaries):
        return diagram_of(base)
    limits = added.row_lower[is_kept], added.row_upper[is_kept]
    rows = added.with_rows(added.matrix[is_kept], *limits)
    if space.structure is not None:
        return diagram_of(base.within(rows))
    size = _LEAST_NODES + _NODES_PER_ENTRY * (len(rows.column) + len(rows.lower))
    return diagram_of(base.within(rows), min(size, MAX_NODES))


def _choices(space: Space, added: Program) -> Iterator[np.ndarray]:
    """Which rows to leave out, best first. A row with an auxiliary variable always stays."""
    is_plain = np.diff(np.append(0, np.cumsum(added.column >= space.n_parts))[added.start]) == 0
    if space.structure is None:
        is_wide = np.zeros_like(is_plain)
        for kind in _small_kinds(added, is_plain)[:_MOST_TRIES]:
            is_wide = is_wide.copy()
            is_wide[kind] = True
            if 2 * is_wide.sum() <= len(is_wide):  # or else the diagram would know too little
                yield is_wide
    elif isinstance(diagram_of(Space(space.blocks, space.structure)), Diagram):
        is_wide = np.zeros_like(is_plain)
        for kind in _small_kinds(added, is_plain):
            is_wide[kind] = True
        if 0 < is_wide.sum() < is_plain.sum():
            yield is_wide
        if is_plain.any() or not space.has_auxiliaries:
            yield is_plain


def _small_kinds(program: Program, is_plain: np.ndarray) -> list[np.ndarray]:
    """The plain rows of each kind that has few, widest kind first."""
    lengths, is_equality = np.diff(program.start), program.row_lower == program.row_upper
    is_rare = np.bincount(lengths)[lengths] < _RARE
    labels = 2 * np.where(is_rare, -np.frexp(lengths)[1], lengths) + is_equality
    kinds = [np.flatnonzero(is_plain & (labels == label)) for label in np.unique(labels[is_plain])]
    widths = lengths / np.where(is_equality, _EQUALITY, 1)
    small = (kind for kind in kinds if len(kind) <= _FEW_ROWS)
    return sorted(small, key=lambda kind: -widths[kind].mean() / len(kind))
