"""Dependency trees: each word has one head, and following the heads leads to the root."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, TRUE, Diagram, put, trimmed
from lclr_torch.spaces.program import Program, intersect, program_from
from lclr_torch.spaces.space import Blocks, Cut, Space
from lclr_torch.spaces.structure import Structure, shared_space
from lclr_torch.spaces.structures.cycles import cycles_of, no_cycle_through
from lclr_torch.support.checks import true_or_false, whole_number
from lclr_torch.support.html_graphs import MOST_LINKS, graph_html
from lclr_torch.support.jit import compiled, inlined

_MOST_WORDS_FOR_HIGHS = 100  # of a projective tree
_MOST_WORDS_IN_ROWS = 7  # there is a row for each set of words


@dataclass(frozen=True)
class DependencyTree(Structure):
    n: int
    single_root: bool

    @property
    def blocks(self) -> Blocks:
        return {"arc": (self.n, self.n)}

    def length_axes(self, block: str) -> str:
        return "nn"

    @cached_property
    def spec(self) -> np.ndarray:
        return np.array([self.n, self.single_root], np.int64)

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        return self._heads

    def lazy_cuts(self, h: dict[str, np.ndarray]) -> list[Cut]:
        cycles = (cycle for cycle in cycles_of(h["arc"].argmax(axis=0)) if len(cycle) > 1)
        rows = (no_cycle_through(cycle, self.n) for cycle in cycles)
        return [({"arc": among}, bound) for among, bound in rows]

    @property
    def is_lazy(self) -> bool:
        return type(self).lazy_cuts not in (DependencyTree.lazy_cuts, ProjectiveTree.lazy_cuts)

    def exact_rows(self) -> Program | None:
        if self.n > _MOST_WORDS_IN_ROWS:
            return None
        if not (rows := self._all_rows()):
            return self._heads
        matrix, upper = map(np.array, zip(*rows, strict=True))
        cuts = program_from(matrix.reshape(len(rows), -1), -np.inf, upper)
        return intersect([self._heads, cuts], self.n**2)

    def part_groups(self) -> np.ndarray:
        return np.tile(np.arange(self.n), self.n)

    def part_order(self) -> np.ndarray:
        return np.argsort(self.part_groups(), kind="stable")

    def picture(self, marked: np.ndarray, colour: str) -> str | None:
        """Arcs above the words. The root, R, stands before the first word."""
        if len(marked) > MOST_LINKS:
            return None
        links = np.argwhere(marked.reshape(self.n, self.n)) + 1
        links[links[:, 0] == links[:, 1], 0] = 0
        points, labels = np.outer(range(self.n + 1), (40, 0)), ["R", *map(str, range(self.n))]
        return graph_html(points, labels, links, np.ones(len(links), bool), colour, bend=0.6)

    def _all_rows(self) -> list[tuple[np.ndarray, int]]:
        n, sizes = self.n, range(2, self.n + 1)
        return [no_cycle_through(words, n) for k in sizes for words in combinations(range(n), k)]

    @cached_property
    def _heads(self) -> Program:
        """One head for each word, and one word or more under the root."""
        n = self.n
        rows = [sparse.kron(np.ones((1, n)), sparse.eye_array(n)), np.eye(n).reshape(1, -1)]
        upper = np.append(np.ones(n), 1 if self.single_root else n)
        return program_from(sparse.vstack(rows), 1, upper)


@dataclass(frozen=True)
class ProjectiveTree(DependencyTree):
    """No arc crosses another, or passes over a word under the root."""

    def diagram(self, max_nodes: int) -> Diagram | None:
        n_nodes = (self.n + 1) ** 3 // 2 + 2 * (self.n + 1) ** 2
        return trimmed(_spans(self.n, self.single_root, n_nodes)) if n_nodes <= max_nodes else None

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        if self.n > _MOST_WORDS_FOR_HIGHS:
            raise LCLRError(
                f"a projective tree of {self.n} words is too large for HiGHS, which has to solve "
                'it under solver="highs", beyond about 450 words, or under added rows that are '
                "too hard for its diagram"
            )
        return self._heads

    def lazy_cuts(self, h: dict[str, np.ndarray]) -> list[Cut]:
        heads = h["arc"].argmax(axis=0)
        spans = sorted({(min(arc), max(arc)) for arc in enumerate(heads.tolist())})
        rows = (
            self._stays_inside(i, j, word)
            for i, j in spans
            for word in range(i + 1, j)
            if heads[word] == word or not i <= heads[word] <= j
        )
        return super().lazy_cuts(h) + [({"arc": row}, bound) for row, bound in rows]

    def _all_rows(self) -> list[tuple[np.ndarray, int]]:
        inside = (self._stays_inside(i, j, word) for i, word, j in combinations(range(self.n), 3))
        return [*super()._all_rows(), *inside]

    def _stays_inside(self, i: int, j: int, word: int) -> tuple[np.ndarray, int]:
        """Under an arc between i and j, a word has its head between them too."""
        row = np.zeros((self.n, self.n))
        row[:i, word] = row[j + 1 :, word] = row[word, word] = row[i, j] = row[j, i] = 1
        return row, 1


def dependency_tree(n: int, single_root: bool = True, projective: bool = False) -> Space:
    """Dependency trees over n words.

    The block is `arc` (n, n), by head and dependent; arc[k, k] puts word k under the root. The best
    tree costs O(n²), or O(n³) if projective, and the distribution O(n³).

    Args:
        single_root: whether exactly one word is under the root.
        projective: whether arcs may not cross, with the root before the first word.
    """
    n = whole_number("n", n, 1)
    kind = ProjectiveTree if true_or_false("projective", projective) else DependencyTree
    return shared_space(kind(n, true_or_false("single_root", single_root)))


@compiled
def _spans(n: int, single_root: bool, n_nodes: int) -> Diagram:
    """Eisner's algorithm, which derives each projective tree once.

    complete[h, e] is word h with its descendants on one side, up to the word e. open_[h, d] is the
    arc from h to d, with all that lies between them.
    """
    children, count = np.empty((n_nodes, 3), np.uint32), np.zeros(1, np.int64)
    first = count[0] = FIRST_PART + n * n
    complete, open_ = np.full((n, n), TRUE, np.int64), np.zeros((n, n), np.int64)
    for width in range(1, n):
        for i in range(n - width):
            j, facing, rightward, leftward = i + width, FALSE, FALSE, FALSE
            for k in range(i, j):
                facing = _add(children, count, first, facing, complete[i, k], complete[j, k + 1])
            open_[i, j] = _add(children, count, first, FALSE, FIRST_PART + i * n + j, facing)
            open_[j, i] = _add(children, count, first, FALSE, FIRST_PART + j * n + i, facing)
            for k in range(i, j):
                rightward = _add(
                    children, count, first, rightward, open_[i, k + 1], complete[k + 1, j]
                )
                leftward = _add(children, count, first, leftward, open_[j, k], complete[k, i])
            complete[i, j], complete[j, i] = rightward, leftward
    rooted = np.zeros(n + 1, np.int64)  # the trees of the words before each position
    rooted[0] = TRUE
    for word in range(n):
        before = FALSE
        for start in range(1 if single_root else word + 1):
            before = _add(children, count, first, before, rooted[start], complete[word, start])
        before = _add(children, count, first, FALSE, FIRST_PART + word * n + word, before)
        for end in range(n - 1 if single_root else word, n):
            rooted[end + 1] = _add(
                children, count, first, rooted[end + 1], before, complete[word, end]
            )
    return Diagram(children[: count[0] - first], first, rooted[n])


@inlined
def _add(
    children: np.ndarray, count: np.ndarray, first: int, low: int, left: int, right: int
) -> int:
    put(children, count[0] - first, low, left, right)
    count[0] += 1
    return count[0] - 1
