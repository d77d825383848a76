"""Many-to-many links with bounded fertility, in which neighbouring links are scored together."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from lclr_torch.spaces.program import Program, program_from
from lclr_torch.spaces.space import Blocks, Space
from lclr_torch.spaces.structure import Structure, shared_space
from lclr_torch.support.checks import whole_number
from lclr_torch.support.html_grids import grids_html
from lclr_torch.support.jit import compiled, inlined

STEPS = (0, 1), (1, 0), (1, 1), (1, -1)  # from a link to each neighbour that follows it


@dataclass(frozen=True)
class Links(Structure):
    n: int
    m: int
    most_a: int
    most_b: int

    @property
    def blocks(self) -> Blocks:
        n, m = self.n, self.m
        return {
            "match": (n, m),
            "delete_a": (n,),
            "delete_b": (m,),
            "neighbour": (n, m, len(STEPS)),
        }

    def length_axes(self, block: str) -> str:
        return "nm." if block == "neighbour" else ""

    @cached_property
    def spec(self) -> np.ndarray:
        return np.array([self.n, self.m, self.most_a, self.most_b], np.int64)

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        if added is not None:
            return self.exact_rows()
        return _rows(self, worth_keeping(scores, self.n, self.m))

    def states_for_argmax(self) -> int:
        return 20_000

    def exact_rows(self) -> Program:
        return _all_rows(self)

    def part_order(self) -> np.ndarray:
        """Link by link, each followed by the parts that it is the last to decide."""
        cell = np.arange(self.n * self.m).reshape(self.n, self.m)
        ends = cell.max(axis=1, initial=0), cell.max(axis=0, initial=0)
        neighbours = cell[..., None] + np.array(STEPS) @ (self.m, 1)
        return np.argsort(np.concatenate([cell, *ends, neighbours], axis=None), kind="stable")

    def exclusion_row(self, h: np.ndarray) -> np.ndarray:
        """The links decide all other parts."""
        return np.where(h, 1, -1) * (np.arange(len(h)) < self.n * self.m)

    def picture(self, marked: np.ndarray, colour: str) -> str:
        blocks = self.space().split(marked)
        del blocks["neighbour"]
        return grids_html(blocks, colour)


def links(n: int, m: int, most_a: int, most_b: int) -> Space:
    """Links between n words and m words: up to `most_a` for a word of a, `most_b` for one of b.

    The blocks are `match` (n, m); `delete_a` (n,) and `delete_b` (m,), for the words with no link;
    and `neighbour` (n, m, 4). A part of `neighbour` is chosen exactly when the link (i, j) is made
    together with (i, j + 1), (i + 1, j), (i + 1, j + 1) or (i + 1, j − 1), in that order.
    """
    n, m = whole_number("n", n, 0), whole_number("m", m, 0)
    most_a = whole_number("most_a", most_a, 1)
    most_b = whole_number("most_b", most_b, 1)
    return shared_space(Links(n, m, most_a, most_b))


@inlined
def neighbour_part(n: int, m: int, i: int, j: int, step: int) -> int:
    """Its flat position."""
    return n * m + n + m + (i * m + j) * len(STEPS) + step


@compiled
def worth_keeping(scores: np.ndarray, n: int, m: int) -> np.ndarray:
    """(n, m) boolean. Taking all other links out of a structure does not lower its score.

    Each of those others has no gain even if its two words are spared a costly deletion, it gets
    every reward that it shares with a kept link, and half of those that it shares with the others.
    """
    keep, grew = np.zeros((n, m), np.bool_), True
    while grew:
        grew = False
        for i in range(n):
            for j in range(m):
                if not keep[i, j] and _greatest_gain(scores, keep, i, j) > 0:
                    keep[i, j] = grew = True
    return keep


@inlined
def _greatest_gain(scores: np.ndarray, keep: np.ndarray, i: int, j: int) -> float:
    """NaN for a forbidden link of a word that may not be deleted, which is then not kept."""
    n, m = keep.shape
    gain = scores[i * m + j] - min(scores[n * m + i], 0.0) - min(scores[n * m + n + j], 0.0)
    for step, (down, right) in enumerate(STEPS):
        for sign in (1, -1):
            other_i, other_j = i + sign * down, j + sign * right
            if 0 <= other_i < n and 0 <= other_j < m:
                first = (i, j) if sign == 1 else (other_i, other_j)
                reward = max(scores[neighbour_part(n, m, first[0], first[1], step)], 0.0)
                gain += reward if keep[other_i, other_j] else reward / 2
    return gain


def neighbours_among(marked: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each two marked links that are neighbours: their place in `neighbour`, and in `match`."""
    n, m = marked.shape
    padded = np.pad(marked, 1)
    shifted = [padded[1 + down :][:n, 1 + right :][:, :m] for down, right in STEPS]
    place = np.flatnonzero(marked[..., None] & np.stack(shifted, axis=-1))
    first, step = np.divmod(place, len(STEPS))
    return place, first, first + (np.array(STEPS) @ (m, 1))[step]


@lru_cache(maxsize=64)
def _all_rows(structure: Links) -> Program:
    return _rows(structure, np.ones((structure.n, structure.m), bool))


def _rows(structure: Links, keep: np.ndarray) -> Program:
    """The rows of the structures that use only the links in `keep`."""
    n, m, n_parts = structure.n, structure.m, structure.space().n_parts
    part, (i, j) = sparse.eye_array(n_parts, format="csr"), keep.nonzero()
    place, first, second = neighbours_among(keep)
    deletions, neighbours = n * m + np.arange(n + m), n * m + n + m + place
    words, ends = np.append(i, n + j), np.tile(i * m + j, 2)
    count = sparse.csr_array((np.ones(len(words)), (words, ends)), (n + m, n_parts))
    most = np.repeat([min(structure.most_a, m), min(structure.most_b, n)], [n, m])
    deleted, both = part[deletions], part[neighbours]
    at_most = [
        (-count - deleted, -1),
        (count + sparse.diags_array(most, dtype=float) @ deleted, most),
        (both - part[first], 0),
        (both - part[second], 0),
        (part[first] + part[second] - both, 1),
        (part[ends] + deleted[words], 1),  # implied, but it tightens the LP
    ]
    upper = np.zeros(n_parts)
    upper[np.concatenate([ends, deletions, neighbours])] = 1
    bounds = np.concatenate([np.full(rows.shape[0], bound) for rows, bound in at_most])
    return program_from(sparse.vstack([rows for rows, _ in at_most]), -np.inf, bounds, upper=upper)
