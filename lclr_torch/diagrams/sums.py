"""Sums over the structures of a diagram, under P(h) ∝ exp(scores · h).

    sum[node] = sum[low] + sum[left] · sum[right]

Each sum is kept as factor · 2^power, with the power in a float of its own. So nothing overflows or
underflows, and only the parts' scores are exponentiated. The *shares* of a node are the
probabilities of its two sides. They make the diagram a random walk from the root, and marginals,
covariances, entropy and samples all follow from that walk.
"""

from math import exp, log, log1p
from typing import NamedTuple

import numpy as np

from lclr_torch.diagrams import lanes
from lclr_torch.diagrams.argmax import max_plus, place_in_lanes
from lclr_torch.diagrams.lanes import larger, numbers, positive, power_of_two, split, vectors
from lclr_torch.spaces.batch import Summands
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, LEFT, LOW, RIGHT, Diagram
from lclr_torch.support.exponential import LARGEST_SPLIT, joined_log, split_exp
from lclr_torch.support.interpreter import interpreted_at_first
from lclr_torch.support.jit import announced, inlined, internal, lean, unsigned


class _Walk(NamedTuple):
    """Each has a column for each lane, or is a view of such a matrix."""

    low: np.ndarray  # (inner nodes,) the share of `low`
    joined: np.ndarray  # that of `left` and `right`
    values: np.ndarray  # (nodes,) the factor of each sum, and later the flow
    powers: np.ndarray  # (nodes,)


@interpreted_at_first
@announced("the sums over a decision diagram")
def partition(
    diagram: Diagram, batch: Summands, examples: np.ndarray, log_z: np.ndarray, out: np.ndarray
) -> None:
    walk, width = _new_walk(diagram, batch, examples)
    for start in range(0, len(examples), width):
        starts = lanes.starts_of(batch.offsets, examples[start:], width)
        log_sums = _weigh(diagram, batch, starts, walk)
        for lane in range(min(width, len(examples) - start)):
            log_z[examples[start + lane]] = log_sums[lane]
        _flow_down(diagram, log_sums, walk)
        marginals = numbers(walk.values[: diagram.first])
        for k in range(len(marginals)):
            marginals[k] = min(marginals[k], 1.0)
        lanes.scatter(walk.values[: diagram.first], starts, out)


@interpreted_at_first
@announced("the gradient of a decision diagram's marginals")
def covariance(
    diagram: Diagram, batch: Summands, examples: np.ndarray, direction: np.ndarray, out: np.ndarray
) -> None:
    walk, width = _new_walk(diagram, batch, examples)
    mean, change = np.empty(walk.values.shape), np.empty(walk.values.shape)
    for start in range(0, len(examples), width):
        starts = lanes.starts_of(batch.offsets, examples[start:], width)
        _flow_down(diagram, _weigh(diagram, batch, starts, walk), walk)
        _fill(numbers(mean[:FIRST_PART]), 0.0)
        lanes.gather(direction, starts, mean[: diagram.first])
        flow, of_leaves = numbers(walk.values), numbers(mean[: diagram.first])
        for k in range(len(of_leaves)):
            of_leaves[k] = of_leaves[k] if flow[k] > 0 else 0.0
        _fill(numbers(change), 0.0)
        if width == 1:
            _change_of_flow(diagram, _in_numbers(walk), numbers(mean), numbers(change))
        else:
            _change_of_flow(diagram, _in_vectors(walk), vectors(mean), vectors(change))
        lanes.scatter(change[: diagram.first], starts, out)


@interpreted_at_first
@announced("the entropy of a decision diagram")
def entropy(diagram: Diagram, batch: Summands, examples: np.ndarray, out: np.ndarray) -> None:
    walk, width = _new_walk(diagram, batch, examples)
    for start in range(0, len(examples), width):
        starts = lanes.starts_of(batch.offsets, examples[start:], width)
        _flow_down(diagram, _weigh(diagram, batch, starts, walk), walk)
        for k in range(len(diagram.children)):
            for lane in range(min(width, len(examples) - start)):
                flow = walk.values[diagram.first + k, lane]
                for share in (walk.low[k, lane], walk.joined[k, lane]):
                    if 0 < share < 1:
                        out[examples[start + lane]] -= flow * share * log(share)


@announced("sampling from a decision diagram")
def sample(
    diagram: Diagram, batch: Summands, examples: np.ndarray, rng: np.random.Generator, h: np.ndarray
) -> None:
    walk, width = _new_walk(diagram, batch, examples)
    stack = np.empty(len(diagram.children) + 1, np.int64)
    for start in range(0, len(examples), width):
        starts = lanes.starts_of(batch.offsets, examples[start:], width)
        log_sums = _weigh(diagram, batch, starts, walk)
        for lane in range(min(width, len(examples) - start)):
            for draw in range(len(h) if log_sums[lane] > -np.inf else 0):
                _draw(diagram, walk.joined[:, lane], rng, stack, h[draw, starts[lane] :])


@internal
def _draw(
    diagram: Diagram, joined: np.ndarray, rng: np.random.Generator, stack: np.ndarray, h: np.ndarray
) -> None:
    children, first = diagram.children, diagram.first
    stack[0], depth = diagram.root, 1
    while depth:
        node, depth = stack[depth - 1], depth - 1
        while node >= first:
            k = node - first
            if rng.random() < joined[k]:
                stack[depth], depth, node = children[k, LEFT], depth + 1, children[k, RIGHT]
            else:
                node = children[k, LOW]
        if node >= FIRST_PART:
            h[node - FIRST_PART] = True


@internal
def _new_walk(diagram: Diagram, batch: Summands, examples: np.ndarray) -> tuple[_Walk, int]:
    """And its number of lanes. Required parts give each example a diagram of its own."""
    n_inner, n_nodes = len(diagram.children), diagram.first + len(diagram.children)
    width = 1 if len(batch.required) else lanes.width_for(len(examples), 2 * (n_inner + n_nodes))
    rows = np.empty((2 * (n_inner + n_nodes), width))
    shares, sums = rows[: 2 * n_inner], rows[2 * n_inner :]
    return _Walk(shares[:n_inner], shares[n_inner:], sums[:n_nodes], sums[n_nodes:]), width


@inlined
def _in_numbers(walk: _Walk) -> _Walk:
    low, joined, values, powers = walk
    return _Walk(numbers(low), numbers(joined), numbers(values), numbers(powers))


@inlined
def _in_vectors(walk: _Walk) -> _Walk:
    low, joined, values, powers = walk
    return _Walk(vectors(low), vectors(joined), vectors(values), vectors(powers))


@inlined
def _fill(values: np.ndarray, value: float) -> None:
    for k in range(len(values)):
        values[k] = value


@internal
def _weigh(diagram: Diagram, batch: Summands, starts: np.ndarray, walk: _Walk) -> np.ndarray:
    """Fill in the shares, and return each lane's log Z."""
    flat, log_z = _in_numbers(walk), np.empty(len(starts))
    if len(batch.required):
        diagram = _requiring(diagram, batch.required[starts[0] :], flat)
    place_in_lanes(diagram, batch.scores, starts, walk.powers)
    _exponentiate(numbers(walk.powers[: diagram.first]), flat.values)
    if len(starts) == 1:
        _share(diagram, flat)
    else:
        _share(diagram, _in_vectors(walk))
    for lane in range(len(starts)):
        scores = batch.scores[starts[lane] :][: diagram.first - FIRST_PART]
        if _has_huge(scores):
            log_z[lane] = _share_by_logs(diagram, scores, walk, lane)
        else:
            log_z[lane] = joined_log(
                walk.values[diagram.root, lane], walk.powers[diagram.root, lane]
            )
    return log_z


@internal
def _requiring(diagram: Diagram, required: np.ndarray, walk: _Walk) -> Diagram:
    """Keep only the sides of a node that have as many required parts as the node can have."""
    children, counts, count = diagram.children.copy(), np.empty(diagram.first - FIRST_PART), 0.0
    for part in range(len(counts)):
        counts[part] = required[part]
        count += counts[part]
    most = max_plus(diagram, counts, walk.values, walk.joined)
    for k in range(len(children)):
        if walk.joined[k] > 0:
            children[k, LOW] = FALSE
        elif walk.joined[k] < 0:
            children[k, RIGHT] = FALSE
    return Diagram(children, diagram.first, diagram.root if most == count else FALSE)


@lean
def _exponentiate(powers: np.ndarray, factors: np.ndarray) -> None:
    """From the scores in `powers`. Zero has the power −inf."""
    for k in range(len(powers)):
        score = powers[k]
        factor, powers[k] = split_exp(score)
        factors[k] = factor if abs(score) <= LARGEST_SPLIT else 1.0


@lean
def _share(diagram: Diagram, walk: _Walk) -> None:
    children, factors, powers = diagram.children, walk.values, walk.powers
    inner_factors, inner_powers = factors[diagram.first :], powers[diagram.first :]
    for k in range(unsigned(len(children))):
        low, left, right = children[k, LOW], children[k, LEFT], children[k, RIGHT]
        joined_power = powers[left] + powers[right]
        power = larger(joined_power, powers[low])
        of_low = factors[low] * power_of_two(powers[low] - power)
        of_joined = factors[left] * factors[right] * power_of_two(joined_power - power)
        total = positive(of_low + of_joined)
        inner_factors[k], carry = split(total)
        inner_powers[k] = power + carry
        walk.low[k], walk.joined[k] = of_low / total, of_joined / total


@inlined
def _has_huge(scores: np.ndarray) -> bool:
    count = 0
    for part in range(len(scores)):
        count += (abs(scores[part]) > LARGEST_SPLIT) & (scores[part] > -np.inf)
    return count > 0


@internal
def _share_by_logs(diagram: Diagram, scores: np.ndarray, walk: _Walk, lane: int) -> float:
    """The slower way, for scores whose powers would be rounded. Returns log Z.

    A sum is exp(best + rest), where `best` is the max-plus pass. So no score drowns the rest.
    """
    children, rest, leads = diagram.children, np.empty(len(walk.values)), np.empty(len(walk.low))
    best = max_plus(diagram, scores, rest, leads)
    _fill(rest, 0.0)
    for k in range(len(children)):
        lead = leads[k]
        low = rest[children[k, LOW]] - (lead if lead > 0 else 0.0)
        joined = rest[children[k, LEFT]] + rest[children[k, RIGHT]] + (lead if lead < 0 else 0.0)
        lesser = exp(-abs(joined - low))
        rest[diagram.first + k] = max(low, joined) + log1p(lesser)
        walk.low[k, lane] = (lesser if joined > low else 1.0) / (1 + lesser)
        walk.joined[k, lane] = (1.0 if joined > low else lesser) / (1 + lesser)
    return best + rest[diagram.root]


@lean
def _flow_down(diagram: Diagram, log_z: np.ndarray, walk: _Walk) -> None:
    """`walk.values` gets the probability that the walk reaches each node."""
    _fill(numbers(walk.values), 0.0)
    for lane in range(len(log_z)):
        walk.values[diagram.root, lane] = 1.0 if log_z[lane] > -np.inf else 0.0
    if len(log_z) == 1:
        _pass_flow(diagram, _in_numbers(walk))
    else:
        _pass_flow(diagram, _in_vectors(walk))


@lean
def _pass_flow(diagram: Diagram, walk: _Walk) -> None:
    children, flow, inner = diagram.children, walk.values, walk.values[diagram.first :]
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
    for k in range(len(children) - 1, -1, -1):
        low, left, right = children[k, LOW], children[k, LEFT], children[k, RIGHT]
        lead = mean[left] + mean[right] - mean[low]
        shift = walk.values[first + k] * walk.low[k] * walk.joined[k] * lead
        joined = change[first + k] * walk.joined[k] + shift
        change[low] += change[first + k] * walk.low[k] - shift
        change[left] += joined
        change[right] += joined
