"""Sums over the structures of a diagram, under P(h) ∝ exp(scores · h).

A node's sum is total[node] · exp(best[node]), where `best` is the max-plus pass. So `total` is at
least 1, and no scale of score can overflow it. The *shares* of a node are the probabilities of its
two sides. They make the diagram a random walk from the root, and marginals, covariances, entropy
and samples all follow from that walk, with no further exponential.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.kernels.interface import Formula, Summands
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, LEFT, LOW, RIGHT, TRUE, Diagram
from lclr_torch.support.exponential import exp_below_zero
from lclr_torch.support.jit import inlined, internal, kernel, lean, unsigned

_LARGEST_TOTAL = 1e250  # beside a larger one, an exponential that underflowed might have mattered


class _Walk(NamedTuple):
    low: np.ndarray  # (inner nodes,) the share of `low`
    joined: np.ndarray  # that of `left` and `right`
    values: np.ndarray  # (nodes,) room for a pass


@kernel("the sums over a decision diagram")
def _partition(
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


@kernel("the gradient of a decision diagram's marginals")
def _covariance(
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


@kernel("the entropy of a decision diagram")
def _entropy(diagram: Diagram, batch: Summands, examples: np.ndarray, out: np.ndarray) -> None:
    walk = _new_walk(diagram)
    for example in examples:
        _weigh(diagram, batch, example, walk)
        _flow_down(diagram, walk)
        for row in range(len(diagram.children)):
            for share in (walk.low[row], walk.joined[row]):
                if share > 0:
                    out[example] -= walk.values[diagram.first + row] * share * log(share)


@kernel("sampling from a decision diagram")
def _sample(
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


OVER_A_DIAGRAM = Formula(_partition, _covariance, _entropy, _sample)


@internal
def _new_walk(diagram: Diagram) -> _Walk:
    n_inner = len(diagram.children)
    return _Walk(np.empty(n_inner), np.empty(n_inner), np.empty(diagram.first + n_inner))


@internal
def _weigh(diagram: Diagram, batch: Summands, example: int, walk: _Walk) -> float:
    """Fill in the shares, and return log Z."""
    own = slice(batch.offsets[example], batch.offsets[example + 1])
    if len(batch.required):
        diagram = _requiring(diagram, batch.required[own], walk.values)
    best = _find_gaps(diagram, batch.scores[own], walk)
    if best == -np.inf:
        return best
    total = _share_by_totals(diagram, walk)
    return best + log(total) if total < np.inf else _share_by_logs(diagram, batch.scores[own], walk)


@internal
def _requiring(diagram: Diagram, required: np.ndarray, most: np.ndarray) -> Diagram:
    """Keep only the sides of a node that have as many required parts as the node can have."""
    children, first, wanted = diagram.children.copy(), diagram.first, 0
    most[FALSE], most[TRUE] = -np.inf, 0.0
    for part, is_required in enumerate(required):
        most[FIRST_PART + part], wanted = is_required, wanted + is_required
    for row in range(len(children)):
        low = most[children[row, LOW]]
        joined = most[children[row, LEFT]] + most[children[row, RIGHT]]
        most[first + row] = max(low, joined)
        children[row, LOW] *= low >= joined
        children[row, RIGHT] *= joined >= low
    return Diagram(children, first, diagram.root if most[diagram.root] == wanted else FALSE)


@inlined
def _place_scores(values: np.ndarray, scores: np.ndarray) -> None:
    values[FALSE], values[TRUE], leaves = -np.inf, 0.0, values[FIRST_PART:]
    for part in range(unsigned(len(scores))):
        leaves[part] = scores[part]


@lean
def _find_gaps(diagram: Diagram, scores: np.ndarray, walk: _Walk) -> float:
    """The max-plus pass. `walk.joined` gets the lead of that side over the other."""
    children, best, inner = diagram.children, walk.values, walk.values[diagram.first :]
    _place_scores(best, scores)
    for row in range(unsigned(len(children))):
        low = best[children[row, LOW]]
        joined = best[children[row, LEFT]] + best[children[row, RIGHT]]
        inner[row], walk.joined[row] = joined if joined > low else low, joined - low
    return best[diagram.root]


@lean
def _share_by_totals(diagram: Diagram, walk: _Walk) -> float:
    """Returns the root's total, or inf if there are so many good structures that one overflows."""
    children, total, inner = diagram.children, walk.values, walk.values[diagram.first :]
    for row in range(unsigned(len(children))):
        gap = walk.joined[row]
        lesser = exp_below_zero(-abs(gap))
        walk.low[row], walk.joined[row] = lesser if gap > 0 else 1.0, 1.0 if gap > 0 else lesser
    total[: diagram.first] = 1.0
    for row in range(unsigned(len(children))):
        walk.low[row] *= total[children[row, LOW]]
        walk.joined[row] *= total[children[row, LEFT]] * total[children[row, RIGHT]]
        inner[row] = walk.low[row] + walk.joined[row]
    too_large = 0
    for row in range(unsigned(len(children))):
        too_large += not inner[row] < _LARGEST_TOTAL
        walk.low[row] /= inner[row]
        walk.joined[row] /= inner[row]
    return np.inf if too_large else total[diagram.root]


@lean
def _share_by_logs(diagram: Diagram, scores: np.ndarray, walk: _Walk) -> float:
    """The slower way, with the logarithm of each node's sum. Returns that of the root."""
    children, log_sum = diagram.children, walk.values
    _place_scores(log_sum, scores)
    for row in range(len(children)):
        low = log_sum[children[row, LOW]]
        joined = log_sum[children[row, LEFT]] + log_sum[children[row, RIGHT]]
        lesser = exp(-abs(joined - low)) if max(low, joined) > -np.inf else 0.0
        log_sum[diagram.first + row] = max(low, joined) + log(1 + lesser)
        walk.low[row] = (lesser if joined > low else 1.0) / (1 + lesser)
        walk.joined[row] = (1.0 if joined > low else lesser) / (1 + lesser)
    return log_sum[diagram.root]


@lean
def _flow_down(diagram: Diagram, walk: _Walk) -> None:
    """`walk.values` gets the probability that the walk reaches each node."""
    children, flow, inner = diagram.children, walk.values, walk.values[diagram.first :]
    flow[:] = 0.0
    flow[diagram.root] = 1.0
    for step in range(len(children)):
        row = unsigned(len(children) - 1 - step)
        low, joined = inner[row] * walk.low[row], inner[row] * walk.joined[row]
        flow[children[row, LOW]] += low
        flow[children[row, LEFT]] += joined
        flow[children[row, RIGHT]] += joined


@lean
def _change_of_flow(diagram: Diagram, walk: _Walk, mean: np.ndarray, change: np.ndarray) -> None:
    """How the flow changes as the scores move in the direction that the parts' `mean` holds."""
    children, first = diagram.children, diagram.first
    for row in range(len(children)):
        joined = mean[children[row, LEFT]] + mean[children[row, RIGHT]]
        mean[first + row] = walk.low[row] * mean[children[row, LOW]] + walk.joined[row] * joined
    change[:] = 0.0
    for row in range(len(children) - 1, -1, -1):
        low, left, right = children[row, LOW], children[row, LEFT], children[row, RIGHT]
        lead = mean[left] + mean[right] - mean[low]
        shift = walk.values[first + row] * walk.low[row] * walk.joined[row] * lead
        joined = change[first + row] * walk.joined[row] + shift
        change[low] += change[first + row] * walk.low[row] - shift
        change[left] += joined
        change[right] += joined
