"""The best structure of a diagram, by the max-plus pass

    best[node] = max(best[low], best[left] + best[right])

which is optimal because every structure of a node comes from one of these two sides. A tie goes to
`low`. Each node notes the side that won in one bit for each example, and so one pass down from the
root traces the structures of 32 examples.
"""

import numpy as np

from lclr_torch.diagrams import lanes
from lclr_torch.diagrams.lanes import exceeds, larger, numbers, vectors
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, LEFT, LOW, RIGHT, TRUE, Diagram
from lclr_torch.support.jit import announced, inlined, lean, unsigned

_BITS = 32


@announced("the argmax of a decision diagram")
def argmax(
    diagram: Diagram, scores: np.ndarray, offsets: np.ndarray, examples: np.ndarray, h: np.ndarray
) -> np.ndarray:
    """Write the examples' best structures into h. Returns which of them have one."""
    n_nodes, found = diagram.first + len(diagram.children), np.empty(len(examples), np.bool_)
    width = lanes.width_for(len(examples), n_nodes)
    best, joins = np.empty((n_nodes, width)), np.empty(len(diagram.children), np.uint32)
    reached = np.empty(n_nodes, np.uint32)
    for start in range(0, len(examples), _BITS):
        some, feasible = examples[start : start + _BITS], 0
        for bit in range(0, len(some), width):
            place_in_lanes(diagram, scores, lanes.starts_of(offsets, some[bit:], width), best)
            if width == 1:
                feasible |= _choose(diagram, numbers(best), joins, bit)
            else:
                feasible |= _choose(diagram, vectors(best), joins, bit)
        _trace(diagram, joins, feasible, reached)
        for bit in range(len(some)):
            found[start + bit] = feasible >> bit & 1
            _read(reached[FIRST_PART : diagram.first], bit, h[offsets[some[bit]] :])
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
def place_in_lanes(
    diagram: Diagram, scores: np.ndarray, starts: np.ndarray, values: np.ndarray
) -> None:
    """The same for the examples that begin at `starts`."""
    for lane in range(len(starts)):
        values[FALSE, lane], values[TRUE, lane] = -np.inf, 0.0
    lanes.gather(scores, starts, values[: diagram.first])


@lean
def _choose(diagram: Diagram, best: np.ndarray, joins: np.ndarray, bit: int) -> int:
    """The pass for the examples from `bit` on. Returns the bits of those that have a structure."""
    children, inner, earlier = diagram.children, best[diagram.first :], (1 << bit) - 1
    for k in range(unsigned(len(children))):
        low, joined = best[children[k, LOW]], best[children[k, LEFT]] + best[children[k, RIGHT]]
        inner[k] = larger(joined, low)
        joins[k] = joins[k] & earlier | exceeds(joined, low) << bit
    return exceeds(best[diagram.root], best[FALSE]) << bit


@lean
def _trace(diagram: Diagram, joins: np.ndarray, feasible: int, reached: np.ndarray) -> None:
    """Each node gets the bits of the examples whose best structures use it."""
    children, inner = diagram.children, reached[diagram.first :]
    for node in range(len(reached)):
        reached[node] = 0
    reached[diagram.root] = feasible
    for step in range(len(children)):
        k = unsigned(len(children) - 1 - step)
        here = inner[k]
        if here != 0:
            joined = here & joins[k]
            reached[children[k, LOW]] |= here ^ joined
            reached[children[k, LEFT]] |= joined
            reached[children[k, RIGHT]] |= joined


@lean
def _read(words: np.ndarray, bit: int, h: np.ndarray) -> None:
    mask = unsigned(1 << bit)
    for part in range(unsigned(len(words))):
        h[part] = words[part] & mask != 0
