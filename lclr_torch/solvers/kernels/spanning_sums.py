"""Sums over spanning trees, as those over dependency trees.

Hung from node 0, a spanning tree is a dependency tree over the other nodes. So an edge is two arcs
with its score, and its marginal is the sum of theirs. Edges between the same two nodes are one
*link*, whose weight is the sum of theirs, and each has its share of what that link gets.
"""

import numpy as np
from scipy.special import entr

from lclr_torch.solvers.engine import Formula, Refusal
from lclr_torch.solvers.kernels import matrix_tree
from lclr_torch.solvers.kernels.interface import SumsKernel
from lclr_torch.solvers.plan import register
from lclr_torch.spaces.batch import Summands
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.structures.spanning_trees import SpanningTree

_MOST_NODES = 2_000  # an elimination of this many takes seconds
_ARCS_PER_CALL = 2**20
_LEAD = 100.0  # of a required edge over all others; trees without it then weigh nothing


class _Arcs:
    """Some examples of one graph, as a batch of dependency trees."""

    def __init__(self, spec: np.ndarray, batch: Summands, examples: np.ndarray) -> None:
        n, (tails, heads) = spec[0] - 1, np.sort(spec[2:].reshape(-1, 2), axis=1).T - 1
        edges = np.flatnonzero(tails != heads)  # a loop is in no tree
        tails, heads = np.where(tails < 0, heads, tails)[edges], heads[edges]
        self.parts = batch.offsets[examples, None] + edges
        self._forth, self._back, self._size = tails * n + heads, heads * n + tails, n * n
        self._rows = np.arange(len(examples))[:, None]

        scores = self._with_required_first(
            batch, batch.offsets[examples, None] + np.arange(spec[1])
        )
        tops = self._by_link(np.maximum, scores, -np.inf)
        weights = np.exp(scores - np.where(tops > -np.inf, tops, 0))
        totals = np.maximum(self._by_link(np.add, weights, 0.0), 1)
        self.shares, flat = weights / totals, self.of_arcs(tops + np.log(totals), -np.inf)
        arcs = Summands(flat, self._size * np.arange(len(examples) + 1), batch.required[:0])
        self.trees = np.array([n, 0]), arcs, self._rows[:, 0]  # as `matrix_tree` takes them

    def of_arcs(self, of_edges: np.ndarray, absent: float) -> np.ndarray:
        """Flat. The edges of one link must have the same value."""
        arcs = np.full((len(of_edges), self._size), absent)
        arcs[:, self._forth] = arcs[:, self._back] = of_edges
        return arcs.ravel()

    def of_links(self, flat: np.ndarray) -> np.ndarray:
        """For each edge, the sum over its link's arcs. One from node 0 has only one arc."""
        arcs = flat.reshape(len(self._rows), self._size)
        return arcs[:, self._forth] + arcs[:, self._back] * (self._forth != self._back)

    def mean(self, of_edges: np.ndarray) -> np.ndarray:
        """Over each edge's link."""
        return self._by_link(np.add, self.shares * of_edges, 0.0)

    def is_top(self, of_edges: np.ndarray) -> np.ndarray:
        return of_edges == self._by_link(np.maximum, of_edges, -np.inf)

    def partition(self) -> tuple[np.ndarray, np.ndarray]:
        log_z, flat = np.zeros(len(self._rows)), np.zeros(len(self._rows) * self._size)
        matrix_tree.partition(*self.trees, log_z, flat)
        marginals = np.minimum(self.of_links(flat) * self.shares, 1)
        has_all = (marginals * self._required).sum(axis=1) > self._n_required - 0.5
        return np.where(has_all, log_z - self._raised_by, -np.inf), marginals * has_all[:, None]

    def _with_required_first(self, batch: Summands, all_parts: np.ndarray) -> np.ndarray:
        """The scores, with those of required edges raised. Notes what `partition` must undo."""
        scores, is_asked = batch.scores[self.parts], len(batch.required) > 0
        self._required = (batch.required[self.parts] if is_asked else False) & (scores > -np.inf)
        self._n_required = batch.required[all_parts].sum(axis=1) if is_asked else 0
        top = scores.max(axis=1, initial=0, keepdims=True) * (1 + 1e-15) + _LEAD
        self._raised_by = np.where(self._required, top - scores, 0).sum(axis=1)
        return np.where(self._required, top, scores)

    def _by_link(self, combine: np.ufunc, of_edges: np.ndarray, start: float) -> np.ndarray:
        links = np.full((len(of_edges), self._size), start)
        combine.at(links, (self._rows, self._forth), of_edges)
        return links[:, self._forth]


def _partition(
    spec: np.ndarray, batch: Summands, examples: np.ndarray, log_z: np.ndarray, out: np.ndarray
) -> None:
    arcs = _Arcs(spec, batch, examples)
    log_z[examples], out[arcs.parts] = arcs.partition()


def _covariance(
    spec: np.ndarray, batch: Summands, examples: np.ndarray, direction: np.ndarray, out: np.ndarray
) -> None:
    arcs = _Arcs(spec, batch, examples)
    marginals = arcs.partition()[1]
    steps = np.where(marginals > 0, direction[arcs.parts], 0)
    along = arcs.of_arcs(mean := arcs.mean(steps), 0.0)
    matrix_tree.covariance(*arcs.trees, along, change := np.zeros(len(along)))
    out[arcs.parts] = arcs.of_links(change) * arcs.shares + marginals * (steps - mean)


def _entropy(spec: np.ndarray, batch: Summands, examples: np.ndarray, out: np.ndarray) -> None:
    arcs = _Arcs(spec, batch, examples)
    matrix_tree.entropy(*arcs.trees, entropy := np.zeros(len(examples)))
    within = arcs.partition()[1] * arcs.mean(entr(arcs.shares) / np.maximum(arcs.shares, 1e-300))
    out[examples] = entropy + within.sum(axis=1)


def _sample(
    spec: np.ndarray, batch: Summands, examples: np.ndarray, rng: np.random.Generator, h: np.ndarray
) -> None:
    """Within a link, the edge that wins a race of exponential clocks is chosen."""
    arcs = _Arcs(spec, batch, examples)
    for draw in h:
        matrix_tree.sample(
            *arcs.trees, rng, chosen := np.zeros((1, len(arcs.trees[1].scores)), bool)
        )
        wins = arcs.is_top(arcs.shares / rng.exponential(size=arcs.shares.shape))
        draw[arcs.parts] = arcs.of_links(chosen[0]) & wins


class _SpanningSums(SumsKernel):
    def sums(self, space: Space, max_nodes: int) -> Formula | Refusal:
        if (n_nodes := int(space.spec[0])) > _MOST_NODES:
            return f"the matrix-tree theorem takes at most {_MOST_NODES:,} nodes"
        count = max(_ARCS_PER_CALL // n_nodes**2, 1)
        return self.formula._replace(form=space.spec, examples_per_call=count)


register(SpanningTree, _SpanningSums(Formula(_partition, _covariance, _entropy, _sample)))
