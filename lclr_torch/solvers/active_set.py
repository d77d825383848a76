"""SparseMAP: the point of a space's convex hull that is nearest to the scores.

This is Wolfe's active-set method, which needs only the argmax. It keeps a few structures and the
mixture h of them that is nearest to the scores s. The best structure under s − h joins them, until
that is no better than h itself, which proves h optimal. A structure whose weight would turn
negative leaves.

Let the k structures be the rows of V, with one more part that is 1 in all. The weights w of the
nearest point in their plane solve V Vᵀ w = V s + λ·1, with λ such that they sum to 1. A factor
Rᵀ R = V Vᵀ is kept up to date, and so are R⁻ᵀ V s and R⁻ᵀ 1. A step therefore costs O(k²).

The Jacobian of h projects onto the face of the hull that h lies in. On a large face, h is right to
the last digits before the structures span it. So a derivative first asks for the structures that
tie under s − h, with a nudge that points out of their plane, until none lies outside it.
"""

import warnings
from collections.abc import Callable, Iterable
from functools import cached_property
from time import monotonic

import numpy as np

from lclr_torch.solvers.masks import are_ordinary, shrunk
from lclr_torch.solvers.notices import SlowNotices
from lclr_torch.solvers.outcome import Argmax, Route
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.support.jit import compiled, inlined, summing

_GAP = 1e-12  # relative to the terms that it is the sum of
_IN_PLANE = 1e-10  # a squared distance from the plane, relative to the squared length
_NUDGE = 1e-8  # far more than the rounding of a tie, and far less than the lead of most others
_TIED = 1e-6
_notices = SlowNotices(". Larger scores need fewer steps, and max_steps bounds them")

Oracle = Callable[[SpaceBatch, np.ndarray, list[int]], Argmax]  # with the examples' positions


class Face:
    """One example's active structures, which are affinely independent vertices of the hull.

    Each is kept as the parts in which it differs from the first structure. Those are few, and a
    part that all share is not among them, so that its score may be huge.
    """

    def __init__(self, scores: np.ndarray, first: np.ndarray) -> None:
        self._masked_scores, self._scores = scores, np.where(scores > -np.inf, scores, 0.0)
        self._first, self._sign = first, np.where(first, -1.0, 1.0)
        self._target = np.append(self._sign * (self._scores - first), 0.0)
        self._starts, self._parts = np.array([0, 1]), np.array([len(first)], np.uint32)
        self._factor, self._solved = np.ones((1, 1)), np.array([[0.0, 1.0]])
        self._weights, self.h = np.ones(1), first.astype(np.float64)

    def __len__(self) -> int:
        return len(self._solved)

    def residual(self) -> np.ndarray:
        return self._masked_scores - self.h

    def admit(self, vertex: np.ndarray) -> bool:
        """Move h towards a structure. False if that gains nothing."""
        terms = (vertex - self.h) * (self._scores - self.h)
        if terms.sum() <= _GAP * (1 + np.abs(terms).sum()) or not self._add(vertex):
            return False
        weights = np.append(self._weights, 0.0)
        while (nearest := self._nearest_in_plane(self._solved[:, 0], 1.0)).min() <= 0:
            falling = np.flatnonzero(nearest <= 0)
            steps = weights[falling] / np.maximum(weights - nearest, 1e-300)[falling]
            self._remove(leaving := falling[steps.argmin()])
            weights = np.delete(np.maximum(weights + steps.min() * (nearest - weights), 0), leaving)
        self._weights, mixture = nearest, self._mixture(nearest)
        # The last part has the sum of the weights, so a part that all share comes out exact.
        self.h = self._first + self._sign * (mixture[:-1] / mixture[-1])
        return True

    def probe(self) -> np.ndarray:
        """Scores whose argmax is in the face and, if any of those is, outside the plane."""
        noise = np.random.default_rng(len(self)).normal(size=len(self.h))  # new for each step
        return (
            self.residual() + (self.h == 1) - (self.h == 0) + _NUDGE * (noise - self.project(noise))
        )

    def widen(self, vertex: np.ndarray) -> bool:
        """Add a structure of the face to the plane, and leave h. False if it is not a new one."""
        return (vertex - self.h) @ (self._scores - self.h) > -_TIED and self._add(vertex)

    def project(self, direction: np.ndarray) -> np.ndarray:
        """Onto the plane."""
        sign = self._sign * ((self.h > 0) & (self.h < 1))
        products = _products(self._starts, self._parts, np.append(sign * direction, 0.0))
        weights = self._nearest_in_plane(_solve_transposed(self._factor, products), 0.0)
        return sign * self._mixture(weights)[:-1]

    def _nearest_in_plane(self, solved: np.ndarray, total: float) -> np.ndarray:
        """The weights with this total that come nearest to s, given R⁻ᵀ V s."""
        ones = self._solved[:, 1]
        return _solve(self._factor, solved + ones * ((total - ones @ solved) / (ones @ ones)))

    def _mixture(self, weights: np.ndarray) -> np.ndarray:
        return _weighted_sum(self._starts, self._parts, weights, len(self._target))

    def _add(self, vertex: np.ndarray) -> bool:
        """False if it is in the plane already."""
        differs, k = np.append(vertex != self._first, True), len(self)
        parts = differs.nonzero()[0].astype(np.uint32)
        size, overlaps = len(parts), _products(self._starts, self._parts, 1.0 * differs)
        is_known = ((overlaps == size) & (np.diff(self._starts) == size)).any()
        column = _solve_transposed(self._factor, overlaps)
        if is_known or (rest := size - column @ column) <= _IN_PLANE * size:
            return False
        if k == len(self._factor):
            self._factor = np.pad(self._factor, (0, 8 + k // 4))
        self._factor[:k, k], self._factor[k, k] = column, np.sqrt(rest)
        solved = ([self._target[parts].sum(), 1.0] - column @ self._solved) / np.sqrt(rest)
        self._solved = np.concatenate([self._solved, solved[None]])
        self._starts = np.append(self._starts, self._starts[-1] + size)
        self._parts = np.concatenate([self._parts, parts])
        return True

    def _remove(self, k: int) -> None:
        start, stop = self._starts[k : k + 2]
        self._parts = np.concatenate([self._parts[:start], self._parts[stop:]])
        self._starts = np.concatenate([self._starts[:k], self._starts[k + 1 :] - (stop - start)])
        _delete_column(self._factor, self._solved, k)
        self._solved = self._solved[:-1]


class Projection:
    """The nearest points of a batch. Each step solves the examples that are open as one batch.

    Attributes:
        h: (parts,)
        optimal: bool (batch,)
        found: bool (batch,); False for a space that says that it is empty.
    """

    def __init__(
        self, spaces: SpaceBatch, scores: np.ndarray, solve: Oracle, max_steps: int
    ) -> None:
        self._spaces, self._solve, self._max_steps = spaces, solve, max_steps
        first, scores = solve(spaces, scores, list(range(len(spaces)))), spaces.masked(scores)
        if not are_ordinary(scores):  # a huge score would absorb h
            scores = shrunk(scores, spaces.offsets)
        self._faces = list(map(Face, spaces.split(scores), spaces.split(first.h)))
        self.found, self.optimal = first.found, np.ones(len(spaces), bool)
        self.optimal[self._grow(np.flatnonzero(first.found), Face.residual, Face.admit)] = False
        self.h = _joined(face.h for face in self._faces)

    def derivative(self, direction: np.ndarray) -> np.ndarray:
        """How h moves as the scores move in this direction. The Jacobian is symmetric."""
        if not direction.any():
            return np.zeros(len(direction))
        return _joined(map(Face.project, self._whole_faces, self._spaces.split(direction)))

    @cached_property
    def _whole_faces(self) -> list[Face]:
        is_mixed = np.array([len(face) > 1 for face in self._faces])
        if self._grow(np.flatnonzero(is_mixed & self.optimal), Face.probe, Face.widen):
            warnings.warn(
                f"SparseMAP needs more than max_steps={self._max_steps} for the exact gradient of "
                "h, and leaves out some directions; raise it, or use larger scores",
                stacklevel=1,
            )
        return self._faces

    def _grow(
        self,
        examples: np.ndarray,
        ask: Callable[[Face], np.ndarray],
        take: Callable[[Face, np.ndarray], bool],
    ) -> list[int]:
        """Offer each face the argmax that it asks for, until it takes none. Returns the rest."""
        faces, open_, step, began = self._faces, examples.tolist(), 0, monotonic()

        def doing() -> str:
            return f"SparseMAP is at step {step:,}, and {len(open_):,} of its examples need more"

        while open_ and step < self._max_steps:
            _notices.check(began, doing)
            batch, step = SpaceBatch.of([self._spaces[k] for k in open_]), step + 1
            best = self._solve(batch, _joined(ask(faces[k]) for k in open_), open_)
            self.optimal[open_] = best.routes != Route.UNPROVEN
            answers = zip(open_, batch.split(best.h), strict=True)
            open_ = [k for k, vertex in answers if take(faces[k], vertex)]
        return open_


def _joined(examples: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0), *examples])


@summing
def _products(starts: np.ndarray, parts: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """V · vector"""
    products = np.zeros(len(starts) - 1)
    for k in range(len(products)):
        total = 0.0
        for part in parts[starts[k] : starts[k + 1]]:
            total += vector[part]
        products[k] = total
    return products


@compiled
def _weighted_sum(
    starts: np.ndarray, parts: np.ndarray, weights: np.ndarray, size: int
) -> np.ndarray:
    """weights · V"""
    total = np.zeros(size)
    for k, weight in enumerate(weights):
        for part in parts[starts[k] : starts[k + 1]]:
            total[part] += weight
    return total


# R is the upper triangle of the factor's leading corner. SciPy would copy that for every solve.


@summing
def _solve(factor: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """R⁻¹ · vector"""
    x = vector.copy()
    for i in range(len(x) - 1, -1, -1):
        row, known, total = factor[i, i + 1 :], x[i + 1 :], 0.0
        for j in range(len(known)):
            total += row[j] * known[j]
        x[i] = (x[i] - total) / factor[i, i]
    return x


@compiled
def _solve_transposed(factor: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """R⁻ᵀ · vector"""
    x = vector.copy()
    for i in range(len(x)):
        x[i] = value = x[i] / factor[i, i]
        row, later = factor[i, i + 1 :], x[i + 1 :]
        for j in range(len(later)):
            later[j] -= value * row[j]
    return x


@compiled
def _delete_column(factor: np.ndarray, solved: np.ndarray, column: int) -> None:
    """Givens rotations make R triangular again, and turn the solved vectors with it."""
    k = len(solved)
    for i in range(k):
        row = factor[i, max(column, i - 1) : k]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
        if i > column:
            length = np.hypot(factor[i - 1, i - 1], factor[i, i - 1])
            cosine, sine = factor[i - 1, i - 1] / length, factor[i, i - 1] / length
            _rotate(factor[i - 1, i - 1 : k - 1], factor[i, i - 1 : k - 1], cosine, sine)
            _rotate(solved[i - 1], solved[i], cosine, sine)


@inlined
def _rotate(upper: np.ndarray, lower: np.ndarray, cosine: float, sine: float) -> None:
    for j in range(len(upper)):
        upper[j], lower[j] = (
            cosine * upper[j] + sine * lower[j],
            cosine * lower[j] - sine * upper[j],
        )
