"""Tag sequences, with a part for each pair of neighbouring tags: a linear-chain CRF."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lclr_torch.spaces.space import Blocks, Space
from lclr_torch.spaces.structure import shared_space
from lclr_torch.spaces.structures.paths import Graph, Paths
from lclr_torch.support.checks import whole_number
from lclr_torch.support.html_graphs import MOST_LINKS, graph_html


@dataclass(frozen=True)
class Tagging(Paths):
    n: int
    k: int

    @property
    def blocks(self) -> Blocks:
        return {"tag": (self.n, self.k), "transition": (max(self.n - 1, 0), self.k, self.k)}

    def length_axes(self, block: str) -> str:
        return "n." if block == "tag" else "n.."

    @cached_property
    def spec(self) -> np.ndarray:
        return np.array([self.n, self.k], np.int64)

    def graph(self) -> Graph:
        """Each tag is an edge from its own entry node to its own exit node."""
        entry = 2 + np.arange(self.n * self.k).reshape(self.n, self.k)
        leave, source, target = entry + entry.size, 0, min(self.n, 1)
        entry[:1], leave[-1:] = source, target
        before, after = np.broadcast_arrays(leave[:-1, :, None], entry[1:, None, :])
        tails, heads = np.append(entry, before), np.append(leave, after)
        return Graph(2 + 2 * entry.size, tails, heads, source, target)

    def picture(self, marked: np.ndarray, colour: str) -> str | None:
        """A trellis, with a column for each position."""
        tags = self.n * self.k
        if not 0 < tags <= MOST_LINKS or np.count_nonzero(marked) > MOST_LINKS:
            return None
        position, tag = np.divmod(np.arange(tags), self.k)
        at, before, after = np.nonzero(marked[tags:].reshape(self.blocks["transition"]))
        links = np.stack([at * self.k + before, (at + 1) * self.k + after], axis=1)
        points, labels = np.stack([position * 48, tag * 24], axis=1), list(map(str, tag))
        every = np.ones(len(links), bool)
        return graph_html(points, labels, links, every, colour, filled=marked[:tags])


def tagging(n: int, k: int) -> Space:
    """Sequences of n tags, each one of k.

    The blocks are `tag` (n, k) and `transition` (n − 1, k, k), by position, from and to. The best
    sequence and the distribution cost O(nk²).
    """
    return shared_space(Tagging(whole_number("n", n, 0), whole_number("k", k, 1)))
