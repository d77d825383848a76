"""Round trips that visit every node once: the travelling salesman's problem."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from lclr_torch.spaces.program import Program, program_from
from lclr_torch.spaces.space import Blocks, Cut, Space
from lclr_torch.spaces.structure import Structure, shared_space
from lclr_torch.spaces.structures.cycles import cycles_of, no_cycle_through
from lclr_torch.support.checks import whole_number
from lclr_torch.support.html_graphs import MOST_LINKS, graph_html


@dataclass(frozen=True)
class Tour(Structure):
    n: int

    @property
    def blocks(self) -> Blocks:
        return {"edge": (self.n, self.n)}

    def length_axes(self, block: str) -> str:
        return "nn"

    @cached_property
    def spec(self) -> np.ndarray:
        return np.array([self.n], np.int64)

    def exact_rows(self) -> None:
        return None

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        return self._degrees

    def lazy_cuts(self, h: dict[str, np.ndarray]) -> list[Cut]:
        subtours = [cycle for cycle in cycles_of(h["edge"].argmax(axis=1)) if len(cycle) < self.n]
        rows = (no_cycle_through(subtour, self.n) for subtour in subtours)
        return [({"edge": among}, bound) for among, bound in rows]

    def guess(self, scores: np.ndarray) -> np.ndarray:
        """Join paths by the best edge that is left, until there is one, and close it."""
        n, left = self.n, self.n - 1
        following, is_entered = np.full(n, -1), np.zeros(n, bool)
        other_end = list(range(n))  # of each path, for its first node and its last
        for edge in np.argsort(-scores, kind="stable").tolist():
            tail, head = divmod(edge, n)
            if left and following[tail] < 0 and not is_entered[head] and other_end[tail] != head:
                first, last = other_end[tail], other_end[head]
                following[tail], is_entered[head] = head, True
                other_end[first], other_end[last], left = last, first, left - 1
        following[following.argmin()] = is_entered.argmin()
        return np.eye(n, dtype=bool)[following].ravel()

    def picture(self, marked: np.ndarray, colour: str) -> str | None:
        if len(marked) > MOST_LINKS:
            return None
        angles = 2 * np.pi * np.arange(self.n) / self.n
        points = max(50, 6 * self.n) * np.stack([np.sin(angles), -np.cos(angles)], axis=1)
        links = np.argwhere(marked.reshape(self.n, self.n) & ~np.eye(self.n, dtype=bool))
        labels = list(map(str, range(self.n)))
        return graph_html(points, labels, links, np.ones(len(links), bool), colour)

    @cached_property
    def _degrees(self) -> Program:
        """One edge into each node and one out of it.

        The rows against subtours of two nodes come at once, since symmetric scores need most.
        """
        n, ones, eye = self.n, np.ones((1, self.n)), sparse.eye_array(self.n)
        edge, each = np.arange(n * n).reshape(n, n), sparse.eye_array(n * n, format="csr")
        i, j = np.triu_indices(n if n > 2 else 0, 1)
        rows = [sparse.kron(eye, ones), sparse.kron(ones, eye), each[edge[i, j]] + each[edge[j, i]]]
        lower = np.repeat([1, -np.inf], [2 * n, len(i)])
        return program_from(sparse.vstack(rows), lower, 1, upper=1 - np.eye(n).ravel())


def tour(n: int) -> Space:
    """Directed round trips through n nodes.

    The block is `edge` (n, n), by from and to; its diagonal is never chosen. The problem is
    NP-hard: HiGHS solves it, with rows against subtours as they turn up. It has no distribution.
    For a shortest tour, negate the distances.
    """
    return shared_space(Tour(whole_number("n", n, 2)))
