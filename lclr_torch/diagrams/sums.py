"""Sums over the structures of a diagram, under P(h) ∝ exp(scores · h).

A node's sum is total[node] · exp(best[node]), where `best` is the max-plus pass. So `total` is at
least 1, and no scale of score can overflow it. The *shares* of a node are the probabilities of its
two sides. They make the diagram a random walk from the root, and marginals, covariances, entropy
and samples all follow from that walk, with no further exponential.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams.argmax import max_plus, place_scores
from lclr_torch.spaces.batch import Summands
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, LEFT, LOW, RIGHT, Diagram
from lclr_torch.support.exponential import exp_below_zero
from lclr_torch.support.jit import announced, internal, lean, unsigned

_LARGEST_TOTAL = 1e250  # beside a larger one, an exponential that underflowed might have mattered


class _Walk(NamedTuple):
    low: np.ndarray  # (inner nodes,) the share of `low`
    joined: np.ndarray  # that of `left` and `right`
    values: np.ndarray  # (nodes,) room for a pass


@announced("the sums over a decision diagram")
def partition(
    diagram: Diagram, batch: Summands, examples: np.ndarray, log_z: np.ndarray, out: np.ndarray
) -> None:
    walk = _new_walk(diagram)
    for example in examples:
        log_z[example] = _weigh(diagram, batch, example, walk)
        if log_z[example] > -np.inf:
            _flow_down(diagram, walk)
            marginals, flow = out[batch.offsets[example] :], walk.values[FIRST_PART:]
            for part in range(unsigned(diagram.first - FIRST_PART)):
                marginals[part] = min(flow[part], 1.0)


@announced("the gradient of a decision diagram's marginals")
def covariance(
    diagram: Diagram, batch: Summands, examples: np.ndarray, direction: np.ndarray, out: np.ndarray
) -> None:
    walk, first = _new_walk(diagram), diagram.first
    mean, change = np.zeros(len(walk.values)), np.zeros(len(walk.values))
    for example in examples:
        if _weigh(diagram, batch, example, walk) == -np.inf:
            continue
        _flow_down(diagram, walk)
        start = batch.offsets[example] - FIRST_PART
        for node in range(FIRST_PART, first):
            mean[node] = direction[start + node] if walk.values[node] > 0 else 0.0
        _change_of_flow(diagram, walk, mean, change)
        for node in range(FIRST_PART, first):
            out[start + node] = change[node]


@announced("the entropy of a decision diagram")
def entropy(diagram: Diagram, batch: Summands, examples: np.ndarray, out: np.ndarray) -> None:
    walk = _new_walk(diagram)
    for example in examples:
        _weigh(diagram, batch, example, walk)
        _flow_down(diagram, walk)
        for k in range(len(diagram.children)):
            for share in (walk.low[k], walk.joined[k]):
                if share > 0:
                    out[example] -= walk.values[diagram.first + k] * share * log(share)


@announced("sampling from a decision diagram")
def sample(
    diagram: Diagram, batch: Summands, examples: np.ndarray, rng: np.random.Generator, h: np.ndarray
) -> None:
    walk, children, first = _new_walk(diagram), diagram.children, diagram.first
    for example in examples:
        if _weigh(diagram, batch, example, walk) == -np.inf:
            continue
        for draw in range(len(h)):
            stack = [np.int64(diagram.root)]
            while stack:
                node = stack.pop()
                if node < first:
                    if node >= FIRST_PART:
                        h[draw, batch.offsets[example] + node - FIRST_PART] = True
                elif rng.random() < walk.joined[node - first]:
                    stack.append(np.int64(children[node - first, LEFT]))
                    stack.append(np.int64(children[node - first, RIGHT]))
                else:
                    stack.append(np.int64(children[node - first, LOW]))


@internal
def _new_walk(diagram: Diagram) -> _Walk:
    n_inner = len(diagram.children)
    return _Walk(np.empty(n_inner), np.empty(n_inner), np.empty(diagram.first + n_inner))


@internal
def _weigh(diagram: Diagram, batch: Summands, example: int, walk: _Walk) -> float:
    """Fill in the shares, and return log Z."""
    span = slice(batch.offsets[example], batch.offsets[example + 1])
    if len(batch.required):
        diagram = _requiring(diagram, batch.required[span], walk)
    best = max_plus(diagram, batch.scores[span], walk.values, walk.joined)
    if best == -np.inf:
        return best
    total = _share_by_totals(diagram, walk)
    if total < np.inf:
        return best + log(total)
    return _share_by_logs(diagram, batch.scores[span], walk)


@internal
def _requiring(diagram: Diagram, required: np.ndarray, walk: _Walk) -> Diagram:
    """Keep only the sides of a node that have as many required parts as the node can have."""
    children, counts = diagram.children.copy(), required.astype(np.float64)
    most = max_plus(diagram, counts, walk.values, walk.joined)
    for k, lead in enumerate(walk.joined):
        if lead > 0:
            children[k, LOW] = FALSE
        elif lead < 0:
            children[k, RIGHT] = FALSE
    return Diagram(children, diagram.first, diagram.root if most == counts.sum() else FALSE)


@lean
def _share_by_totals(diagram: Diagram, walk: _Walk) -> float:
    """From the leads in `walk.joined`. Returns the root's total, or inf if any total overflows."""
    children, total, inner = diagram.children, walk.values, walk.values[diagram.first :]
    for k in range(unsigned(len(children))):
        gap = walk.joined[k]
        lesser = exp_below_zero(-abs(gap))
        walk.low[k], walk.joined[k] = lesser if gap > 0 else 1.0, 1.0 if gap > 0 else lesser
    total[: diagram.first] = 1.0
    for k in range(unsigned(len(children))):
        walk.low[k] *= total[children[k, LOW]]
        walk.joined[k] *= total[children[k, LEFT]] * total[children[k, RIGHT]]
        inner[k] = walk.low[k] + walk.joined[k]
    too_large = 0
    for k in range(unsigned(len(children))):
        too_large += not inner[k] < _LARGEST_TOTAL
        walk.low[k] /= inner[k]
        walk.joined[k] /= inner[k]
    return np.inf if too_large else total[diagram.root]


@lean
def _share_by_logs(diagram: Diagram, scores: np.ndarray, walk: _Walk) -> float:
    """The slower way, with the logarithm of each node's sum. Returns that of the root."""
    children, log_sum = diagram.children, walk.values
    place_scores(diagram, scores, log_sum)
    for k in range(len(children)):
        low = log_sum[children[k, LOW]]
        joined = log_sum[children[k, LEFT]] + log_sum[children[k, RIGHT]]
        lesser = exp(-abs(joined - low)) if max(low, joined) > -np.inf else 0.0
        log_sum[diagram.first + k] = max(low, joined) + log(1 + lesser)
        walk.low[k] = (lesser if joined > low else 1.0) / (1 + lesser)
        walk.joined[k] = (1.0 if joined > low else lesser) / (1 + lesser)
    return log_sum[diagram.root]


@lean
def _flow_down(diagram: Diagram, walk: _Walk) -> None:
    """`walk.values` gets the probability that the walk reaches each node."""
    children, flow, inner = diagram.children, walk.values, walk.values[diagram.first :]
    flow[:] = 0.0
    flow[diagram.root] = 1.0
    for step in range(len(children)):
        k = unsigned(len(children) - 1 - step)
        low, joined = inner[k] * walk.low[k], inner[k] * walk.joined[k]
        flow[children[k, LOW]] += low
        flow[children[k, LEFT]] += joined
        flow[children[k, RIGHT]] += joined


@lean
def _change_of_flow(diagram: Diagram, walk: _Walk, mean: np.ndarray, change: np.ndarray) -> None:
    """How the flow changes as the scores move in the direction that the parts' `mean` holds."""
    children, first = diagram.children, diagram.first
    for k in range(len(children)):
        joined = mean[children[k, LEFT]] + mean[children[k, RIGHT]]
        mean[first + k] = walk.low[k] * mean[children[k, LOW]] + walk.joined[k] * joined
    change[:] = 0.0
    for k in range(len(children) - 1, -1, -1):
        low, left, right = children[k, LOW], children[k, LEFT], children[k, RIGHT]
        lead = mean[left] + mean[right] - mean[low]
        shift = walk.values[first + k] * walk.low[k] * walk.joined[k] * lead
        joined = change[first + k] * walk.joined[k] + shift
        change[low] += change[first + k] * walk.low[k] - shift
        change[left] += joined
        change[right] += joined
