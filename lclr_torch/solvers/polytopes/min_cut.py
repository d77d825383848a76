"""The best closed set of a directed graph, as a minimum cut (Picard), by pushing and relabelling.

A set is *closed* if no arc leaves it. Each vertex starts with its score as its *excess*, which may
move forwards along an arc without limit, and backwards as far as it has moved forwards. No move
takes excess out of a closed set, unless it came in before. So no closed set scores more than the
positive excesses together. When none of these can reach a negative one, the vertices that they do
reach are closed, and have taken nothing in. They meet the bound, and are therefore optimal.

Excess moves down *labels*, which bound the distance to a negative excess from below (Goldberg and
Tarjan). A push leaves an excess or an arc at exactly zero, so there are O(n³) of them even with
floats. A score of −inf takes in any excess.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.spaces.batch import offsets_of
from lclr_torch.support.jit import announced, inlined, lean


class Network(NamedTuple):
    """Each arc and its reverse, vertex by vertex."""

    start: np.ndarray  # (vertices + 1,)
    head: np.ndarray
    reverse: np.ndarray
    capacity: np.ndarray  # inf for an arc, and 0 for a reverse


class _Flow(NamedTuple):
    excess: np.ndarray
    residual: np.ndarray  # the capacity that is left
    label: np.ndarray  # the number of vertices where no negative excess can be reached
    queue: np.ndarray


def network_of(n_vertices: int, tails: np.ndarray, heads: np.ndarray) -> Network:
    tails, heads = np.append(tails, heads), np.append(heads, tails)
    order, count = np.argsort(tails, kind="stable"), len(tails) // 2
    reverse = np.roll(np.argsort(order), count)[order]
    offsets = offsets_of(np.bincount(tails, minlength=n_vertices))
    start, head, back = (array.astype(np.uint32) for array in (offsets, heads[order], reverse))
    return Network(start, head, back, np.where(order < count, np.inf, 0.0))


@announced("the kernel for minimum cuts")
def best_closures(network: Network, scores: np.ndarray) -> np.ndarray:
    """The smallest of each example's best closed sets. Both are (examples, vertices)."""
    x, n = np.zeros(scores.shape, np.bool_), scores.shape[1]
    label, queue = np.empty(n, np.int64), np.empty(n, np.uint32)
    for example in range(len(scores)):
        flow = _Flow(scores[example].copy(), network.capacity.copy(), label, queue)
        waiting = _relabel_all(network, flow)
        while waiting:
            _discharge_in_turn(network, flow, waiting)
            waiting = _relabel_all(network, flow)
        _mark_reached(network, flow, x[example])
    return x


@lean
def _relabel_all(network: Network, flow: _Flow) -> int:
    """Make the labels the true distances. Queues the vertices that can push, and counts them."""
    excess, residual, label, queue = flow
    n, done, found = len(label), 0, 0
    for vertex in range(n):
        label[vertex], queue[found] = 0 if excess[vertex] < 0 else n, vertex
        found += excess[vertex] < 0
    while done < found:
        vertex, done = queue[done], done + 1
        for arc in range(network.start[vertex], network.start[vertex + 1]):
            other = network.head[arc]
            if label[other] == n and residual[network.reverse[arc]] > 0:
                label[other], queue[found], found = label[vertex] + 1, other, found + 1
    waiting = 0
    for k in range(found):
        queue[waiting] = vertex = queue[k]
        waiting += excess[vertex] > 0
    for k in range(waiting // 2):  # the farthest go first, and carry along what they meet
        queue[k], queue[waiting - 1 - k] = queue[waiting - 1 - k], queue[k]
    return waiting


@lean
def _discharge_in_turn(network: Network, flow: _Flow, waiting: int) -> None:
    """First in, first out, for about as long as it takes to relabel all."""
    n, first, work = len(flow.label), 0, len(network.head)
    while waiting and work > 0:
        vertex = flow.queue[first]
        first, waiting = (first + 1 if first + 1 < n else 0), waiting - 1
        while flow.excess[vertex] > 0 and flow.label[vertex] < n:
            waiting = _push(network, flow, vertex, first, waiting)
            work -= network.start[vertex + 1] - network.start[vertex]


@inlined
def _push(network: Network, flow: _Flow, vertex: int, first: int, waiting: int) -> int:
    """Push downhill, and relabel if excess is left. Returns the new length of the queue."""
    excess, residual, label, queue = flow
    lowest = n = len(label)
    for arc in range(network.start[vertex], network.start[vertex + 1]):
        other = network.head[arc]
        if residual[arc] == 0:
            continue
        if label[other] >= label[vertex]:
            lowest = min(lowest, label[other] + 1)
            continue
        amount = min(excess[vertex], residual[arc])
        if excess[other] <= 0 < excess[other] + amount:
            queue[(first + waiting) % n], waiting = other, waiting + 1
        residual[arc] -= amount
        residual[network.reverse[arc]] += amount
        excess[other] += amount
        excess[vertex] -= amount
        if excess[vertex] == 0:
            return waiting
    label[vertex] = lowest
    return waiting


@lean
def _mark_reached(network: Network, flow: _Flow, x: np.ndarray) -> None:
    stack, height = flow.queue, 0
    for vertex in range(len(x)):
        x[vertex], stack[height] = flow.excess[vertex] > 0, vertex
        height += x[vertex]
    while height:
        vertex, height = stack[height - 1], height - 1
        for arc in range(network.start[vertex], network.start[vertex + 1]):
            other = network.head[arc]
            if flow.residual[arc] > 0 and not x[other]:
                x[other], stack[height], height = True, other, height + 1
