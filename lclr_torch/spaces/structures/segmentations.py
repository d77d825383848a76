"""Ways to cut a sequence into segments: a semi-Markov model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lclr_torch.spaces.space import Blocks, Space
from lclr_torch.spaces.structure import shared_space
from lclr_torch.spaces.structures.paths import Graph, Paths
from lclr_torch.support.checks import whole_number
from lclr_torch.support.html_graphs import MOST_LINKS, graph_html


@dataclass(frozen=True)
class Segmentation(Paths):
    n: int
    longest: int

    @property
    def blocks(self) -> Blocks:
        return {"segment": (self.n, self.longest)}

    def length_axes(self, block: str) -> str:
        return "n."

    @cached_property
    def spec(self) -> np.ndarray:
        return np.array([self.n, self.longest], np.int64)

    def graph(self) -> Graph:
        """The nodes are the cuts 0 to n. A segment that passes the end leads to a dead end."""
        start, extra = np.divmod(np.arange(self.n * self.longest), self.longest)
        return Graph(self.n + 2, start, np.minimum(start + extra + 1, self.n + 1), 0, self.n)

    def picture(self, marked: np.ndarray, colour: str) -> str | None:
        """Each segment is an arc from the cut before it to the cut after it."""
        if len(marked) > MOST_LINKS:
            return None
        graph, cuts = self.graph(), np.arange(self.n + 1)
        fits = graph.heads <= self.n
        links = np.stack([graph.tails, graph.heads], axis=1)[fits]
        points, labels = np.outer(cuts, (40, 0)), list(map(str, cuts))
        return graph_html(points, labels, links, marked[fits], colour, bend=0.6)


def segmentation(n: int, longest: int) -> Space:
    """Ways to cut n tokens into segments of 1 to `longest` tokens.

    The block is `segment` (n, longest), by start and length − 1. Those that pass the end are never
    chosen. The best segmentation and the distribution cost O(n · longest).
    """
    return shared_space(Segmentation(whole_number("n", n, 0), whole_number("longest", longest, 1)))
