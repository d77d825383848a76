"""Clusters: the rows that must be in one split, or a model is tested on what it was trained on.

Rows are linked by their group and by their texts, and a cluster is a connected component. Links can
chain most of the data together, as when each name's negative is another name's match. Such a
component is broken up by dropping its links one kind at a time, the weakest first.
"""

import logging
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lclr_torch.data.rows import Pair, Row
from lclr_torch.pairs.text.letters import tidy

log = logging.getLogger(__name__)

Identity = Callable[[str], str]  # equal for two ways of writing one text

_HUGE_SHARE = 1 / 4  # of the rows; a larger cluster is best left in training
_MOST_IN_HUGE = 2 / 3  # of the rows, which leaves enough for dev and test


class Cluster(NamedTuple):
    rows: list[int]
    must_fit: bool = False  # whether it is passed over if it would make dev or test too large


class _Links(NamedTuple):
    """For each kind of link, strongest first, a key that linked rows share; None links nothing."""

    group: Hashable  # the first text stands in for a missing one
    pair: Hashable = None  # in either order
    first_text: Hashable = None
    second_text: Hashable = None
    second_text_of_negative: Hashable = None


def by_first_text(rows: Sequence[Row]) -> list[Cluster]:
    """Pairs with the same first text, in any letter case. Any other row is alone."""
    return list(map(Cluster, _members(_first_texts(rows))))


def by_group_and_texts(rows: Sequence[Row], identity: Identity) -> list[Cluster]:
    """With no groups and no other shared texts, these are split just as `by_first_text`'s are."""
    fold, first_texts = cache(lambda text: identity(text).casefold()), _first_texts(rows)
    keys = _numbered(key for row in rows for key in _links(row, fold))
    clusters = []
    for members in _members(_bounded_components(keys.reshape(-1, len(_Links._fields)))):
        is_huge = len(members) > _HUGE_SHARE * len(rows)
        clusters.append(Cluster(members, must_fit=is_huge or len({*first_texts[members]}) > 1))
    return clusters


def _first_texts(rows: Sequence[Row]) -> np.ndarray:
    return _numbered(r.x.a.casefold() if isinstance(r.x, Pair) else k for k, r in enumerate(rows))


def _links(row: Row, fold: Identity) -> _Links:
    # A column of whole numbers with a gap is saved as 1.0, 2.0, … in some files and not in others.
    group = ("group", tidy(row.group).casefold().removesuffix(".0")) if row.group else None
    if not isinstance(row.x, Pair):
        return _Links(group)
    a, b = map(fold, row.x)
    second = (None, b) if row.label is False else (b, None)
    return _Links(group or a, frozenset((a, b)), a, *second)


def _bounded_components(keys: np.ndarray) -> np.ndarray:
    """For each row, the number of its cluster. No group is ever broken up.

    Args:
        keys: (rows, kinds) numbers of the rows' links, with −1 for none.
    """
    components = connected = _components(keys)
    # Sampled negatives chain at random. If those rows stayed in training, dev and test would be
    # short of negatives, so the weakest kind is dropped from any huge component.
    most_in_huge = 0.0
    for kind in reversed(range(1, keys.shape[1])):
        huge = np.bincount(components)[components] > _HUGE_SHARE * len(keys)
        if huge.sum() <= most_in_huge:
            break
        keys[huge, kind] = -1
        components, most_in_huge = _components(keys), _MOST_IN_HUGE * len(keys)
    if not np.array_equal(components, connected):
        log.info("shared texts chain too many rows together, so a text may be in two splits")
    return components


def _components(keys: np.ndarray) -> np.ndarray:
    """Of the graph that joins each row to its keys."""
    rows, kinds = np.nonzero(keys >= 0)
    size, edges = len(keys) + keys.size + 1, (rows, len(keys) + keys[rows, kinds])
    graph = sparse.coo_array((np.ones(len(rows), bool), edges), (size, size))
    return _numbered(connected_components(graph, directed=False)[1][: len(keys)].tolist())


def _numbered(keys: Iterable[Hashable]) -> np.ndarray:
    """Equal keys get one number, from 0 in the order of appearance. None gets −1."""
    seen: dict[Hashable, int] = {}
    return np.fromiter(
        (-1 if key is None else seen.setdefault(key, len(seen)) for key in keys), int
    )


def _members(numbers: np.ndarray) -> list[list[int]]:
    members: dict[int, list[int]] = {}
    for row, number in enumerate(numbers.tolist()):
        members.setdefault(number, []).append(row)
    return list(members.values())
