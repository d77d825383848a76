"""The best structure of a diagram, by the max-plus pass

    best[node] = max(best[low], best[left] + best[right])

which is optimal because every structure of a node comes from one of these two sides. A tie goes to
`low`. Examples that share a diagram take the pass together, one in each lane of a vector.
"""

import numpy as np

from lclr_torch.spaces.diagram import FALSE, FIRST_PART, LEFT, LOW, RIGHT, TRUE, Diagram
from lclr_torch.support.jit import announced, inlined, lean, unsigned
from lclr_torch.support.simd import VECTOR_WIDTH, max_plus_in_lanes

_FEWEST_IN_LANES = 3
_MOST_NODES_IN_LANES = 2_000_000  # of 64 bytes each


@announced("the argmax of a decision diagram")
def argmax(
    diagram: Diagram, scores: np.ndarray, offsets: np.ndarray, examples: np.ndarray, h: np.ndarray
) -> np.ndarray:
    """Write the examples' best structures into h. Returns which of them have one."""
    n_nodes, found = diagram.first + len(diagram.children), np.empty(len(examples), np.bool_)
    in_lanes = len(examples) >= _FEWEST_IN_LANES and n_nodes <= _MOST_NODES_IN_LANES
    lanes = VECTOR_WIDTH if in_lanes else 1
    best, stack = np.empty((n_nodes, lanes)), np.empty(diagram.first, np.uint32)
    for start in range(0, len(examples), lanes):
        together = examples[start : start + lanes]
        if in_lanes:
            _pass_in_lanes(diagram, scores, offsets, together, best)
        else:
            max_plus(diagram, scores[offsets[together[0]] :], best.reshape(n_nodes), None)
        for lane, example in enumerate(together):
            example_h = h[offsets[example] : offsets[example + 1]]
            example_h[:] = False
            found[start + lane] = best[diagram.root, lane] > -np.inf
            if found[start + lane]:
                _trace(diagram, best, unsigned(lane), stack, example_h)
    return found


@lean
def max_plus(
    diagram: Diagram, scores: np.ndarray, best: np.ndarray, lead: np.ndarray | None
) -> float:
    """The pass for one example. Fills in `best`, and returns that of the root.

    Args:
        lead: (inner nodes,) gets by how much `left` and `right` together beat `low`.
    """
    children, inner = diagram.children, best[diagram.first :]
    place_scores(diagram, scores, best)
    for k in range(unsigned(len(children))):
        low, joined = best[children[k, LOW]], best[children[k, LEFT]] + best[children[k, RIGHT]]
        inner[k] = joined if joined > low else low
        if lead is not None:
            lead[k] = joined - low
    return best[diagram.root]


@inlined
def place_scores(diagram: Diagram, scores: np.ndarray, values: np.ndarray) -> None:
    """Give a value to each node before the inner ones."""
    values[FALSE], values[TRUE], leaves = -np.inf, 0.0, values[FIRST_PART:]
    for part in range(unsigned(diagram.first - FIRST_PART)):
        leaves[part] = scores[part]


@inlined
def _pass_in_lanes(
    diagram: Diagram,
    scores: np.ndarray,
    offsets: np.ndarray,
    examples: np.ndarray,
    best: np.ndarray,
) -> None:
    children, first = diagram.children, diagram.first
    for lane in range(VECTOR_WIDTH):  # spare lanes repeat the last example
        example_scores = scores[offsets[examples[min(lane, len(examples) - 1)]] :]
        best[FALSE, lane], best[TRUE, lane] = -np.inf, 0.0
        for part in range(unsigned(first - FIRST_PART)):
            best[unsigned(FIRST_PART + part), unsigned(lane)] = example_scores[part]
    for k in range(unsigned(len(children))):
        max_plus_in_lanes(best, first + k, children[k, LOW], children[k, LEFT], children[k, RIGHT])


@inlined
def _trace(diagram: Diagram, best: np.ndarray, lane: int, stack: np.ndarray, h: np.ndarray) -> None:
    children, first = diagram.children, unsigned(diagram.first)
    stack[0], depth = diagram.root, 1
    while depth:
        node, depth = stack[depth - 1], depth - 1
        while node >= first:
            k = unsigned(node - first)
            if best[node, lane] == best[children[k, LOW], lane]:
                node = children[k, LOW]
                continue
            left, node = children[k, LEFT], children[k, RIGHT]
            if left >= first:
                stack[depth], depth = left, depth + 1
            elif left >= FIRST_PART:
                h[unsigned(left - FIRST_PART)] = True
