"""A space's rules in a few groups, each of which has exact sums.

A structure with sums of its own is one group. The next takes as many kinds of rows as keep its
diagram small, since whatever a group holds together is not approximated. The other rows are dealt
into forests, whose diagrams grow only with their length.

Rows that share an auxiliary variable stay together if they can, so that their diagram counts each
structure once. If they cannot, the auxiliary variables are shared between groups as parts are.
"""

from collections.abc import Iterator
from time import monotonic
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lclr_torch.diagrams.cache import MAX_NODES, diagram_of
from lclr_torch.errors import UnsupportedError
from lclr_torch.solvers.beliefs.forests import forests_of
from lclr_torch.solvers.beliefs.rows import choices_of, may_share, rounded, with_constants
from lclr_torch.solvers.notices import SlowNotices
from lclr_torch.solvers.sums import Sums
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.program import Program, intersect, program_from, unconstrained
from lclr_torch.spaces.space import Space

_NODES_PER_ENTRY = 32  # of a small diagram
_FEW_NODES = 20_000  # small for any forest
_MOST_NODES = 10 * MAX_NODES  # of all groups together
_RESOLUTIONS = 64, 16  # about how many units the median weight of a rounded row has
_notices = SlowNotices()


class Group(NamedTuple):
    space: Space
    columns: np.ndarray  # for each of its parts, the part or auxiliary variable of the whole space
    max_nodes: int  # under which it has exact sums
    size: int  # about the work of one pass
    choices: np.ndarray  # for each of its parts, how many rows "choose one" have it


class _Rows(NamedTuple):
    """Some rows of a program. A *bundle* is a set of them that its private columns connect."""

    program: Program
    is_public: np.ndarray  # bool (columns,): whether groups may share it

    def take(self, rows: np.ndarray) -> "_Rows":
        bounds = self.program.row_lower[rows], self.program.row_upper[rows]
        return self._replace(program=self.program.with_rows(self.program.matrix[rows], *bounds))

    def bundles(self) -> np.ndarray:
        """That of each row."""
        links = self.program.matrix[:, ~self.is_public]
        graph = sparse.block_array([[None, links], [links.T, None]])
        labels = connected_components(graph, directed=False)[1][: links.shape[0]]
        return np.unique(labels, return_inverse=True)[1]


def groups_of(space: Space) -> list[Group]:
    """Every part is in some group, and the mask is left out. It may raise `UnsupportedError`."""
    groups, programs, n_parts = [], list(space.rules), space.n_parts
    if space.structure is not None:
        own = _structure(space, _NODES_PER_ENTRY * n_parts)
        if own is None and (rows := space.structure.exact_rows()) is not None:
            programs.insert(0, rows)
        elif own := own or _structure(space, MAX_NODES):
            groups.append(own)
        else:
            raise UnsupportedError("its structure has neither sums of its own nor few enough rows")
    program = with_constants(intersect(programs or [unconstrained(n_parts)], n_parts))
    nodes, began = 0, monotonic()
    for group in _covering(_Rows(program, np.arange(len(program.lower)) < n_parts)):
        _notices.check(began, lambda: f"splitting the rows of {space} into groups")
        groups.append(group)
        if (nodes := nodes + group.size) > _MOST_NODES:
            raise UnsupportedError(f"its groups of rows have more than {_MOST_NODES:,} nodes")
    return groups + _loose(program, n_parts, groups)


def _structure(space: Space, max_nodes: int) -> Group | None:
    alone = Space(space.blocks, space.structure)
    if Sums(SpaceBatch([alone]), range(1), max_nodes).refusal():
        return None
    return Group(alone, np.arange(space.n_parts), max_nodes, space.n_parts, np.zeros(space.n_parts))


def _loose(program: Program, n_parts: int, groups: list[Group]) -> list[Group]:
    """A group with no rows, for the parts that are in no other, or that only a bound requires."""
    is_loose = np.ones(len(program.lower), bool)
    for group in groups:
        is_loose[group.columns] = False
    is_loose |= program.lower > 0
    is_loose[program.column] = False
    if not len(columns := is_loose[:n_parts].nonzero()[0]):
        return []
    bounds = unconstrained(len(columns), lower=program.lower[columns], upper=program.upper[columns])
    max_nodes = max(MAX_NODES, 2 * len(columns))
    space = Space({"x": columns.shape}).within(bounds)
    return [Group(space, columns, max_nodes, len(columns), np.zeros(len(columns)))]


def _covering(rows: _Rows) -> Iterator[Group]:
    if not len(rows.program.row_lower):
        return
    bundles = rows.bundles()
    core, in_core = _core(rows, bundles)
    if core:
        yield core
    if not in_core.all():
        rest, bundles = rows.take(~in_core), bundles[~in_core]
        forests = forests_of(rest.program, bundles)
        for forest in np.unique(forests):
            yield from _in_pieces(rest.take(forests == forest))


def _core(rows: _Rows, bundles: np.ndarray) -> tuple[Group | None, np.ndarray]:
    """The group of as many kinds of rows as keep it small, if any, and which rows it has."""
    kinds = _kinds(rows.program, bundles)
    core, in_core = None, np.zeros(len(bundles), bool)
    for kind in np.unique(kinds):
        more = rows.take(chosen := in_core | (kinds == kind))
        if larger := _compiled(more, _NODES_PER_ENTRY * len(more.program.column)):
            core, in_core = larger, chosen
    if core and 2 * core.choices.sum() > choices_of(rows.program).sum():
        # It has most of the cycles among such rows, and counts those exactly.
        core = core._replace(choices=np.minimum(core.choices, 1))
    return core, in_core


def _kinds(program: Program, bundles: np.ndarray) -> np.ndarray:
    """Rows of a like shape probably come from one rule, however they were numbered.

    Equalities come first, since they narrow a diagram the most, and then the short rows.
    """
    lengths = np.log2(np.bincount(bundles, np.diff(program.start)) + 1).astype(int)
    has_inequality = np.bincount(bundles, program.row_lower < program.row_upper) > 0
    return (has_inequality * (lengths.max() + 1) + lengths)[bundles]


def _in_pieces(rows: _Rows) -> Iterator[Group]:
    """One group, or else halves."""
    if group := _compiled(rows, max(_NODES_PER_ENTRY * len(rows.program.column), _FEW_NODES)):
        yield group
    elif (bundles := rows.bundles()).any():
        first_half = bundles <= bundles.max() // 2
        yield from _in_pieces(rows.take(first_half))
        yield from _in_pieces(rows.take(~first_half))
    else:
        yield from _wide_bundle(rows)


def _wide_bundle(rows: _Rows) -> Iterator[Group]:
    program = rows.program
    private = np.unique(program.column[~rows.is_public[program.column]])
    is_limit = len(program.row_lower) == 1 and np.isinf(program.row_upper - program.row_lower)[0]
    versions = [rows]
    if is_limit and not len(private):
        versions = [rows._replace(program=rounded(program, units)) for units in _RESOLUTIONS]
    if group := next(filter(None, (_compiled(each, MAX_NODES) for each in versions)), None):
        yield group
    elif not len(private):
        raise UnsupportedError(f"one row of {len(program.column):,} parts has no small diagram")
    elif not may_share(program, private):
        raise UnsupportedError(
            "its auxiliary variables tie too many rows together. Groups of rows can share only "
            "boolean ones that are in an equality, so make them a block"
        )
    else:
        is_public = rows.is_public.copy()
        is_public[private] = True
        yield from _covering(_Rows(program, is_public))


def _compiled(rows: _Rows, max_nodes: int) -> Group | None:
    """The rows as a space of their own, if it has a diagram."""
    whole, used = rows.program, np.unique(rows.program.column)
    public = used[rows.is_public[used]]
    used = np.concatenate([public, used[~rows.is_public[used]]])
    columns = {name: getattr(whole, name)[used] for name in ("lower", "upper", "integral")}
    program = program_from(whole.matrix[:, used], whole.row_lower, whole.row_upper, **columns)
    space, max_nodes = Space({"x": public.shape}).within(program), min(max_nodes, MAX_NODES)
    if isinstance(diagram := diagram_of(space, max_nodes), Diagram):
        choices = choices_of(program)[: len(public)]
        return Group(space, public, max_nodes, len(diagram.children), choices)
    return None
