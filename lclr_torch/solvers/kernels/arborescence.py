"""The best dependency tree, by the algorithm of Chu, Liu and Edmonds, in O(n²).

Each word takes its best head. If that closes a cycle, some best tree keeps all but one of the
cycle's arcs, so the cycle becomes one node, and an arc into it scores what it gains over the arc
that it would replace.

For a single root, any other arc is preferred to one from the root, as if that had an infinite
cost. The result is the best of the trees with the fewest words under the root.
"""

from typing import NamedTuple

import numpy as np

from lclr_torch.solvers.kernels.interface import FlatBatch, Kernel, example_of
from lclr_torch.solvers.outcome import INFEASIBLE, PROVEN
from lclr_torch.solvers.plan import register
from lclr_torch.spaces.structures.dependency_trees import DependencyTree
from lclr_torch.support.jit import announced, inlined, internal

_OUTERMOST = -1


class _Nodes(NamedTuple):
    """The n words, and then the cycles. Head n is the root."""

    gain: np.ndarray  # (nodes, n + 1) of the best arc from each head into the node
    dependent: np.ndarray  # (nodes, n + 1) the word at which that arc ends
    head: np.ndarray  # (nodes,) the one chosen, or −1
    cycle: np.ndarray  # (nodes,) the one that the node is part of
    top: np.ndarray  # (n,) the outermost node of each word


@announced("the kernel for dependency trees")
def _solve(batch: FlatBatch, examples: np.ndarray) -> None:
    for example in examples:
        scores, h, spec = example_of(batch, example)
        n, single_root = spec[0], spec[1]
        nodes = _words(scores.reshape(n, n))
        roots = _expand(nodes, _contract_cycles(nodes, single_root), h.reshape(n, n))
        is_tree = roots == 1 or (roots > 1 and not single_root)
        batch.status[example] = PROVEN if is_tree else INFEASIBLE


@internal
def _words(arc: np.ndarray) -> _Nodes:
    n = len(arc)
    gain, dependent = np.empty((2 * n, n + 1)), np.empty((2 * n, n + 1), np.int32)
    for word in range(n):
        for head in range(n):
            gain[word, head] = arc[head, word]
        gain[word, n], dependent[word] = arc[word, word], word
    return _Nodes(gain, dependent, np.full(2 * n, -1), np.full(2 * n, _OUTERMOST), np.arange(n))


@internal
def _contract_cycles(nodes: _Nodes, single_root: int) -> int:
    """Choose a head for every node. Returns their number, or 0 if some node can have none."""
    n = count = len(nodes.top)
    node = 0
    while node < count:
        best, head = -np.inf, -1
        for word in range(n):
            if nodes.gain[node, word] > best and nodes.top[word] != node:
                best, head = nodes.gain[node, word], word
        if nodes.gain[node, n] > best and not (single_root and head >= 0):
            head = n
        if head < 0:
            return 0
        nodes.head[node] = head
        while 0 <= head < n and nodes.top[head] != node:
            head = nodes.head[nodes.top[head]]
        if 0 <= head < n:
            _contract(nodes, node, count)
            count += 1
        node += 1
    return count


@inlined
def _contract(nodes: _Nodes, member: int, cycle: int) -> None:
    nodes.gain[cycle] = -np.inf
    while nodes.cycle[member] == _OUTERMOST:
        nodes.cycle[member], replaced = cycle, nodes.gain[member, nodes.head[member]]
        for head in range(nodes.gain.shape[1]):
            if nodes.gain[member, head] - replaced > nodes.gain[cycle, head]:
                nodes.gain[cycle, head] = nodes.gain[member, head] - replaced
                nodes.dependent[cycle, head] = nodes.dependent[member, head]
        member = nodes.top[nodes.head[member]]
    for word, top in enumerate(nodes.top):
        if nodes.cycle[top] == cycle:
            nodes.top[word] = cycle


@inlined
def _expand(nodes: _Nodes, count: int, h: np.ndarray) -> int:
    """Outermost first, an arc replaces those of the nodes that it enters. Counts root arcs."""
    roots = 0
    for node in range(count - 1, -1, -1):
        head = nodes.head[node]
        if head >= 0:
            inner = word = np.int64(nodes.dependent[node, head])
            h[head if head < len(h) else word, word] = True
            roots += head == len(h)
            while inner != node:
                nodes.head[inner], inner = -1, nodes.cycle[inner]
    return roots


register(DependencyTree, Kernel(_solve, parts_per_job=200_000))
