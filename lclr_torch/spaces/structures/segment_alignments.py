"""Monotone alignment of segments: a few tokens of a match a few tokens of b."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from lclr_torch.spaces.diagram import Diagram, trimmed
from lclr_torch.spaces.program import Program, program_from
from lclr_torch.spaces.space import Blocks, Space
from lclr_torch.spaces.structure import Structure, shared_space
from lclr_torch.spaces.structures.alignments import edit_grid
from lclr_torch.support.checks import whole_number
from lclr_torch.support.html_grids import grids_html


@dataclass(frozen=True)
class SegmentAlignment(Structure):
    n: int
    m: int
    longest_a: int
    longest_b: int

    @property
    def blocks(self) -> Blocks:
        match = self.n, self.m, self.longest_a, self.longest_b
        return {"match": match, "delete_a": (self.n,), "delete_b": (self.m,)}

    def length_axes(self, block: str) -> str:
        return "nm.." if block == "match" else ""

    @cached_property
    def spec(self) -> np.ndarray:
        return np.array(self.blocks["match"], np.int64)

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        return _flow_rows(*self.blocks["match"])

    def exact_rows(self) -> Program:
        flow = _flow_rows(*self.blocks["match"])
        return flow._replace(integral=np.ones_like(flow.integral))

    def diagram(self, max_nodes: int) -> Diagram:
        return trimmed(edit_grid(*self.blocks["match"]))

    def exclusion_row(self, h: np.ndarray) -> np.ndarray:
        """Any other alignment lacks one of h's parts, since each token is in exactly one."""
        return h.astype(int)

    def picture(self, marked: np.ndarray, colour: str) -> str:
        blocks = self.space().split(marked)
        return grids_html(blocks | {"match": token_pairs(blocks["match"])}, colour)


def segment_alignment(n: int, m: int, longest_a: int, longest_b: int) -> Space:
    """Alignments of n tokens to m tokens in which whole segments match, and keep their order.

    The blocks are `match` (n, m, longest_a, longest_b), by the two starts and the two lengths less
    1, and `delete_a` (n,) and `delete_b` (m,). A segment that passes the end is never chosen. The
    best alignment and the distribution cost O(n · m · longest_a · longest_b).
    """
    n, m = whole_number("n", n, 0), whole_number("m", m, 0)
    longest_a = whole_number("longest_a", longest_a, 1)
    longest_b = whole_number("longest_b", longest_b, 1)
    return shared_space(SegmentAlignment(n, m, longest_a, longest_b))


def token_pairs(match: np.ndarray) -> np.ndarray:
    """(n, m) boolean: every pair of tokens within a chosen match of two segments."""
    pairs = np.zeros(match.shape[:2], bool)
    for i, j, more_a, more_b in np.argwhere(match):
        pairs[i : i + more_a + 1, j : j + more_b + 1] = True
    return pairs


@lru_cache(maxsize=512)
def _flow_rows(n: int, m: int, longest_a: int, longest_b: int) -> Program:
    """One unit of flow through the edit grid, and for each token a row that covers it once.

    A node may pass on less than it gets. The flow's rows form a network matrix, and the others
    only define the deletions, so the LP is integral.
    """
    i, j, more_a, more_b = np.indices((n, m, longest_a, longest_b)).reshape(4, -1)
    fits, n_parts = (i + more_a < n) & (j + more_b < m), len(i) + n + m
    matches = np.flatnonzero(fits)
    i, j, more_a, more_b = i[fits], j[fits], more_a[fits], more_b[fits]

    node = n + m + np.arange((n + 1) * (m + 1)).reshape(n + 1, m + 1)  # the number of its row
    tails = np.concatenate([node[i, j], node[:-1].ravel(), node[:, :-1].ravel()])
    heads = np.concatenate(
        [node[i + more_a + 1, j + more_b + 1], node[1:].ravel(), node[:, 1:].ravel()]
    )
    n_columns = n_parts + len(tails) - len(matches)
    arcs = np.concatenate([matches, np.arange(n_parts, n_columns)])

    def ones(rows: np.ndarray, columns: np.ndarray) -> sparse.coo_array:
        shape = n + m + node.size, n_columns
        return sparse.coo_array((np.ones(len(rows)), (rows, columns)), shape)

    rows = (
        ones(tails, arcs) - ones(heads, arcs) + ones(np.arange(n + m), len(fits) + np.arange(n + m))
    )
    for start, more, longest in (i, more_a, longest_a), (n + j, more_b, longest_b):
        for k in range(longest):
            rows += ones(start[more >= k] + k, matches[more >= k])
    row = np.arange(n + m + node.size)
    return program_from(
        rows,
        np.where(row < n + m, 1, -np.inf),
        row <= n + m,
        upper=np.append(fits, np.ones(n_columns - len(fits))),
        integral=np.arange(n_columns) < n_parts,
    )
