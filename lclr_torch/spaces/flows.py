"""Rows for a structure that is known as a decision diagram.

One unit of flow enters the root. An inner node sends what it gets either to `low`, or to both
`left` and `right`, and a part is what reaches it. The vertices of these rows are the structures, so
the LP is integral (Martin, Rardin and Campbell, 1990).
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.diagram import FALSE, FIRST_PART, LEFT, LOW, RIGHT, TRUE, Diagram
from lclr_torch.spaces.program import Program, program_from
from lclr_torch.spaces.structure import Structure

_MOST_NODES = 500_000  # of a diagram that is written as rows


class DynamicProgram(Structure):
    """A subclass writes `blocks` and `diagram`, and its rows follow."""

    def exact_rows(self) -> Program | None:
        return self._flow

    def program(self, scores: np.ndarray, added: Program | None) -> Program:
        if self._flow is None:
            raise LCLRError(
                f"{self.space()} is too large for HiGHS, which has to solve it under "
                'solver="highs", or if its diagram, with any added rows, does not fit'
            )
        return self._flow

    @property
    def is_lazy(self) -> bool:
        """The diagram is exact. Only a subclass's own `program` may need cuts."""
        return False

    @cached_property
    def _flow(self) -> Program | None:
        diagram = self.diagram(_MOST_NODES)
        return None if diagram is None else flow_rows(diagram)


def flow_rows(diagram: Diagram) -> Program:
    """There is an auxiliary variable for each side of a node that has a structure."""
    children, first, root = diagram.children.astype(np.int64), diagram.first, diagram.root
    n_parts, n_nodes = first - FIRST_PART, first + len(children)
    lows = np.flatnonzero(children[:, LOW] != FALSE)
    senders = np.concatenate([np.arange(FIRST_PART, n_nodes), first + lows])
    of_joined, of_low = np.split(np.arange(n_parts, len(senders)), [len(children)])
    receivers = np.concatenate([children[:, LEFT], children[:, RIGHT], children[lows, LOW]])
    at = np.append(senders, receivers), np.r_[: len(senders), of_joined, of_joined, of_low]
    signs = np.repeat([1, -1], [len(senders), len(receivers)])
    balance = sparse.csr_array((signs, at), (n_nodes, len(senders)))
    nodes = np.delete(np.arange(n_nodes), TRUE)  # which takes any flow
    return program_from(balance[nodes], nodes == root, nodes == root)
