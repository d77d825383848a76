"""Clusters: the rows that must be in one split, or a model is tested on what it was trained on.

Rows are linked by keys that they share, and a cluster is a connected component. Links can chain
most of the data together. Such a component is broken up by dropping its links one kind at a time,
the weakest first.
"""

import logging
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

log = logging.getLogger(__name__)

_HUGE_SHARE = 1 / 4  # of the rows; a larger cluster is best left in training
_MOST_IN_HUGE = 2 / 3  # of the rows, which leaves enough for dev and test


class Cluster(NamedTuple):
    rows: list[int]
    must_fit: bool = False  # whether it is passed over if it would make dev or test too large


def by_key(keys: Iterable[Hashable]) -> list[Cluster]:
    """Rows with equal keys, given a key for each row."""
    return list(map(Cluster, _members(_numbered(keys))))


def by_links(links: Sequence[Sequence[Hashable]], items: Iterable[Hashable]) -> list[Cluster]:
    """Rows that are linked, directly or through others.

    Args:
        links: for each row and each kind of link, strongest first, a key that linked rows share.
            None links nothing.
        items: for each row, what it is about. A cluster about one item may be held out even if it
            makes dev or test too large, unless it is huge.
    """
    if not links:
        return []
    keys = _numbered(chain.from_iterable(links)).reshape(len(links), -1)
    numbers, clusters = _numbered(items), []
    for members in _members(_bounded_components(keys)):
        is_huge = len(members) > _HUGE_SHARE * len(links)
        clusters.append(Cluster(members, must_fit=is_huge or len({*numbers[members]}) > 1))
    return clusters


def _bounded_components(keys: np.ndarray) -> np.ndarray:
    """For each row, the number of its cluster. Links of the first kind are never dropped.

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
