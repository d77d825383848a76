"""Binary trees over a sentence, whose nodes are labelled spans."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lclr_torch.spaces.diagram import FALSE, FIRST_PART, TRUE, Diagram, put
from lclr_torch.spaces.flows import DynamicProgram
from lclr_torch.spaces.space import Blocks, Space
from lclr_torch.spaces.structure import shared_space
from lclr_torch.support.checks import whole_number
from lclr_torch.support.html_graphs import graph_html
from lclr_torch.support.jit import compiled

_MOST_WORDS_DRAWN = 60


@dataclass(frozen=True)
class ConstituencyTree(DynamicProgram):
    n: int
    labels: int

    @property
    def blocks(self) -> Blocks:
        return {"span": (self.n, self.n, self.labels)}

    def length_axes(self, block: str) -> str:
        return "nn."

    @cached_property
    def spec(self) -> np.ndarray:
        return np.array([self.n, self.labels], np.int64)

    def diagram(self, max_nodes: int) -> Diagram | None:
        n_nodes = (self.n**3 - self.n) // 6 + self.n * (self.n + 1) // 2 * (self.labels + 1)
        return _chart(self.n, self.labels, n_nodes) if n_nodes <= max_nodes else None

    def picture(self, marked: np.ndarray, colour: str) -> str | None:
        """Each span stands above its middle, with its label. A tree's spans are joined."""
        if self.n > _MOST_WORDS_DRAWN:
            return None
        chosen = marked.reshape(self.blocks["span"])
        spans = np.argwhere(np.triu(chosen.any(axis=2)))
        spans = spans[np.lexsort((-spans[:, 1], spans[:, 0]))]  # so a parent precedes its children
        first, last = spans.T
        points = np.stack([(first + last) * 20, (self.n - 1 + first - last) * 24], axis=1)
        labels = [str(each.argmax()) if each.sum() == 1 else "" for each in chosen[first, last]]
        children = np.arange(1, len(spans) if len(spans) == 2 * self.n - 1 else 1)
        parents = [np.flatnonzero(last[:k] >= last[k]).max(initial=0) for k in children]
        links = np.stack([parents, children], axis=1).astype(int)
        every_link, every_span = np.ones(len(links), bool), np.ones(len(spans), bool)
        return graph_html(points, labels, links, every_link, colour, filled=every_span)


def constituency_tree(n: int, labels: int = 1) -> Space:
    """Binary trees over n words, in which each of the 2n − 1 spans has one label.

    The block is `span` (n, n, labels), by first word, last word and label. Single words are spans
    too, and entries below the diagonal are never chosen. The best tree and the distribution cost
    O(n³ + n² · labels), and a tree may have about 200 words.
    """
    n, labels = whole_number("n", n, 1), whole_number("labels", labels, 1)
    return shared_space(ConstituencyTree(n, labels))


@compiled
def _chart(n: int, labels: int, n_nodes: int) -> Diagram:
    """The CKY algorithm: tree[i, j] is a label of that span, times tree[i, k] · tree[k + 1, j]."""
    children, first, count = np.empty((n_nodes, 3), np.uint32), FIRST_PART + n * n * labels, 0
    tree = np.empty((n, n), np.int64)
    for width in range(n):
        for i in range(n - width):
            j, label, below = i + width, FALSE, FALSE if width else TRUE
            for part in range((i * n + j) * labels, (i * n + j + 1) * labels):
                put(children, count, label, FIRST_PART + part, TRUE)
                label, count = first + count, count + 1
            for k in range(i, j):
                put(children, count, below, tree[i, k], tree[k + 1, j])
                below, count = first + count, count + 1
            put(children, count, FALSE, label, below)
            tree[i, j], count = first + count, count + 1
    return Diagram(children, first, tree[0, n - 1])
