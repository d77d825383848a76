"""A machine unrolled: the states that it reaches at each position, and their decision diagram."""

from collections.abc import Callable, Hashable

import numpy as np

from lclr_torch.spaces.diagram import FALSE, FIRST_PART, TRUE, Diagram, put
from lclr_torch.support.jit import announced, signed

Step = Callable[[Hashable, int, int], Hashable | None]  # of the state, the position and the symbol
FORBIDDEN = NO_PART = -1


class Layers:
    """Each position is explored once, when a length first needs it.

    Attributes:
        states: for each position from 0, the states before it.
        tables: for each position, (states, symbols) numbers of the next states, or `FORBIDDEN`.
    """

    def __init__(self, n_symbols: int, start: Hashable, step: Step) -> None:
        self._symbols, self._step = range(n_symbols), step
        self.states: list[list[Hashable]] = [[start]]
        self.tables: list[np.ndarray] = []

    def explore(self, n: int, max_states: int) -> bool:
        """Up to the length n. False if that would take more states, over all its positions."""
        count = sum(map(len, self.states[: n + 1]))
        while len(self.tables) < n and count <= max_states:
            count += self._add_layer(max_states - count)
        return count <= max_states

    def diagram(self, parts: np.ndarray, accepted: np.ndarray, n_parts: int) -> Diagram:
        """Of the sequences that end in an accepted state.

        Args:
            parts: (n, symbols) the part that each symbol chooses. Symbol 0 may choose `NO_PART`.
            accepted: bool, for each state after n positions.
        """
        sizes = np.array([len(states) for states in self.states[: len(parts) + 1]])
        table = np.concatenate(
            [np.empty((0, parts.shape[1]), np.int32), *self.tables[: len(parts)]]
        )
        return _reduced(table, sizes, parts, accepted, FIRST_PART + n_parts)

    def _add_layer(self, room: int) -> int:
        """Returns the number of its states. It is not kept if they exceed the room."""
        position, step, following = len(self.tables), self._step, dict[Hashable, int]()
        table = np.empty((len(self.states[-1]), len(self._symbols)), np.int32)
        for row, state in zip(table, self.states[-1], strict=True):
            results = [step(state, position, symbol) for symbol in self._symbols]
            row[:] = [
                FORBIDDEN if result is None else following.setdefault(result, len(following))
                for result in results
            ]
            if len(following) > room:
                return len(following)
        self.states.append(list(following))
        self.tables.append(table)
        return len(following)


@announced("the diagram of an automaton")
def _reduced(
    table: np.ndarray, sizes: np.ndarray, parts: np.ndarray, accepted: np.ndarray, first: int
) -> Diagram:
    """From the last position back, with one node for equal children. So dead ends drop out, and
    states with the same future merge."""
    children = np.empty((np.count_nonzero(table != FORBIDDEN), 3), np.uint32)
    onward, stop, count = np.where(accepted, TRUE, FALSE), len(table), 0
    for position in range(len(parts) - 1, -1, -1):
        layer, stop = table[stop - sizes[position] : stop], stop - sizes[position]
        nodes = np.full(len(layer), FALSE)
        for symbol, part in enumerate(parts[position]):
            made = {(signed(FALSE), signed(FALSE)): signed(FALSE)}
            for state, following in enumerate(layer[:, symbol]):
                if following == FORBIDDEN or onward[following] == FALSE:
                    continue
                low, right = sides = nodes[state], onward[following]
                if part != NO_PART and sides not in made:
                    put(children, count, low, FIRST_PART + part, right)
                    made[sides], count = first + count, count + 1
                nodes[state] = right if part == NO_PART else made[sides]
        onward = nodes
    return Diagram(children[:count].copy(), first, onward[0])
