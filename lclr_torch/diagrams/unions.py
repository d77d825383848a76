"""The diagram of a space with soft rules: the union of its disjoint alternatives."""

from collections.abc import Sequence

import numpy as np

from lclr_torch.spaces.diagram import FALSE, FIRST_PART, TRUE, Diagram


def united(members: Sequence[tuple[Diagram, np.ndarray]], n_parts: int) -> Diagram:
    """Each member comes with the values of the parts that follow its own, up to `n_parts`."""
    first = following = FIRST_PART + n_parts
    pieces, union = [np.empty((0, 3), np.int64)], FALSE
    for member, fixed in members:
        number = np.append(np.arange(member.first), following + np.arange(len(member.children)))
        following, node, links = following + len(member.children), number[member.root], []
        for part in member.first + np.flatnonzero(fixed):
            links.append((FALSE, part, node))
            node, following = following, following + 1
        pieces += [number[member.children], np.array([*links, (union, TRUE, node)])]
        union, following = following, following + 1
    return Diagram(np.concatenate(pieces).astype(np.uint32), first, union)
