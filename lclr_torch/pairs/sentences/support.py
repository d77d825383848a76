"""What of a claim its text fails to support, by the words' roles and with no weights."""

from collections.abc import Sequence

import numpy as np

from lclr_torch.pairs.sentences.arcs import Arcs
from lclr_torch.pairs.sentences.comparison import Comparison


def unsupported(pairs: Comparison, links: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each pair, with its (links, 2), whether each word of b is marked.

    A content word is marked if it has no partner that is alike or more specific, if its partner
    has the other polarity, or if an arc to it has a fault.
    """
    words, arcs, count = pairs.words, Arcs(pairs), len(links)
    i, j = np.concatenate([each + words.starts[[k, count + k]] for k, each in enumerate(links)]).T
    supports = (pairs.alike | pairs.wordnet.get("hypernym", False))[pairs.grid.cell(i, j)]
    i, j = i[supports], j[supports]
    marked = words.content.copy()
    found = arcs.look_for(j, i)
    marked[j] = found.denied
    marked[found.sought[found.has_fault]] = True
    return np.split(marked, words.starts[1:-1])[count:]


def contradicted(pairs: Comparison) -> np.ndarray:
    """For each pair, whether a word of b has a fault at every word of a that is like it."""
    arcs, grid = Arcs(pairs), pairs.grid
    i, j = grid.i[arcs.comparable], grid.j[arcs.comparable]
    found = arcs.look_for(j, i)
    is_sound = ~found.denied & ~found.any_arc(found.has_fault)
    return (
        pairs.words.total(np.isin(np.arange(len(pairs.words)), np.setdiff1d(j, j[is_sound])))[1] > 0
    )
