"""SparseMAP: the point of a space's convex hull that is nearest to the scores.

This is Wolfe's active-set method, which needs only the argmax. It keeps a few structures and the
mixture h of them that is nearest to the scores s. The best structure under s − h joins them, until
that is no better than h itself, which proves h optimal. A structure whose weight would turn
negative leaves.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from lclr_torch.solvers.masks import are_ordinary, shrunk
from lclr_torch.solvers.outcome import Argmax, Route
from lclr_torch.spaces.batch import SpaceBatch

_GAP = 1e-12  # relative to the terms that it is the sum of

Oracle = Callable[[SpaceBatch, np.ndarray, list[int]], Argmax]  # with the examples' positions


class Face:
    """One example's active structures, which are affinely independent vertices of the hull."""

    def __init__(self, scores: np.ndarray, first: np.ndarray) -> None:
        self._target = np.where(scores > -np.inf, scores, 0.0)
        self._vertices, self._weights = first[None].astype(np.float64), np.ones(1)
        self._gram = self._vertices @ self._vertices.T
        self.h = self._vertices[0]

    def admit(self, vertex: np.ndarray) -> bool:
        """Move h towards a structure. False if that gains nothing."""
        terms = (vertex - self.h) * (self._target - self.h)
        overlaps, size = self._vertices @ vertex, np.count_nonzero(vertex)
        is_known = ((overlaps == size) & (self._gram.diagonal() == size)).any()
        if is_known or terms.sum() <= _GAP * (1 + np.abs(terms).sum()):
            return False
        self._vertices = np.concatenate([self._vertices, vertex[None]])
        self._gram = np.block([[self._gram, overlaps[:, None]], [overlaps[None], size]])
        weights = np.append(self._weights, 0.0)
        while (nearest := self._nearest_in_plane()).min() <= 0:
            falling = np.flatnonzero(nearest <= 0)
            steps = weights[falling] / np.maximum(weights - nearest, 1e-300)[falling]
            kept = np.arange(len(weights)) != falling[steps.argmin()]
            weights = np.maximum(weights + steps.min() * (nearest - weights), 0)[kept]
            self._vertices, self._gram = self._vertices[kept], self._gram[np.ix_(kept, kept)]
        self._weights = nearest
        self.h = np.clip(self._vertices[0] + nearest[1:] @ self._edges(), 0, 1)
        return True

    def project(self, direction: np.ndarray) -> np.ndarray:
        """Onto the face's plane: how h moves as the scores move in this direction."""
        return self._in_edges(direction) @ self._edges()

    def _edges(self) -> np.ndarray:
        """Parts that all structures share are zero here, so that their scores may be huge."""
        return self._vertices[1:] - self._vertices[0]

    def _nearest_in_plane(self) -> np.ndarray:
        others = self._in_edges(self._target - self._vertices[0])
        return np.append(1 - others.sum(), others)

    def _in_edges(self, vector: np.ndarray) -> np.ndarray:
        """The multiples of the edges that come nearest to a vector."""
        gram = self._gram[1:, 1:] - self._gram[:1, 1:] - self._gram[1:, :1] + self._gram[0, 0]
        factor = cho_factor(gram, check_finite=False)
        return cho_solve(factor, self._edges() @ vector, check_finite=False)


class Projection(NamedTuple):
    faces: list[Face]
    optimal: np.ndarray  # bool (batch,)
    found: np.ndarray  # bool (batch,); False for a space that says that it is empty


def nearest(spaces: SpaceBatch, scores: np.ndarray, solve: Oracle, max_steps: int) -> Projection:
    """Each step solves the examples that are still open as one batch."""
    first = solve(spaces, scores, list(range(len(spaces))))
    scores = spaces.masked(scores)
    if not are_ordinary(scores):  # a huge score would absorb h
        scores = shrunk(scores, spaces.offsets)
    targets, optimal = spaces.split(scores), np.ones(len(spaces), bool)
    faces = list(map(Face, targets, spaces.split(first.h)))
    open_ = np.flatnonzero(first.found).tolist()
    for _ in range(max_steps):
        if not open_:
            break
        batch = SpaceBatch.of([spaces[k] for k in open_])
        best = solve(batch, np.concatenate([targets[k] - faces[k].h for k in open_]), open_)
        optimal[open_] = best.routes != Route.UNPROVEN
        open_ = [k for k, h in zip(open_, batch.split(best.h), strict=True) if faces[k].admit(h)]
    optimal[open_] = False
    return Projection(faces, optimal, first.found)
