"""Sequences of symbols that a machine accepts, whose step the user writes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.spaces.automata.layers import Layers
from lclr_torch.spaces.automata.patterns import Matcher
from lclr_torch.spaces.diagram import Diagram
from lclr_torch.spaces.flows import DynamicProgram
from lclr_torch.spaces.space import Blocks, Space
from lclr_torch.support.checks import check_function, whole_number

_MAX_STATES = 300_000
_SYMBOLS_PER_STATE = 32  # a state with more counts as several, since each takes a step


@dataclass(frozen=True, eq=False)
class Language(DynamicProgram):
    """It holds no function of the user's, and so can always be pickled."""

    block: str
    shape: tuple[int, int]
    accepted: Diagram

    @property
    def blocks(self) -> Blocks:
        return {self.block: self.shape}

    def kind_name(self) -> str:
        return "Automaton"

    def length_axes(self, block: str) -> str:
        return "n."

    def diagram(self, max_nodes: int) -> Diagram:
        return self.accepted

    @cached_property
    def cache_key(self) -> bytes:
        content = b"%d " % self.accepted.root + self.accepted.children.tobytes()
        return b"Language" + blake2b(content, digest_size=16).digest()


class Automaton:
    """A dynamic program, given by its step. Its spaces are the sequences that it accepts.

    Args:
        n_symbols: each position has one of the symbols 0 to n_symbols − 1.
        start: the state before the first symbol. A state is any hashable value but None.
        step: `step(state, position, symbol)` returns the next state, or None to forbid the symbol.
            It is called once for each of these, whatever lengths are asked for.
        accept: whether a sequence may end in a state. By default it may end in any.
        max_states: the most that one length may need, over all its positions. Beyond 32 symbols,
            it falls in proportion to their number.
    """

    def __init__(
        self,
        n_symbols: int,
        start: Hashable,
        step: Callable[[Any, int, int], Hashable | None],
        *,
        accept: Callable[[Any], bool] | None = None,
        max_states: int = _MAX_STATES,
    ) -> None:
        check_function("step", step, ("the state", "the position", "the symbol"))
        if start is None:
            raise LCLRError("the start may not be None, which stands for a forbidden symbol")
        self._n_symbols = whole_number("n_symbols", n_symbols, 1)
        self._max_states, self._accept = whole_number("max_states", max_states, 1), accept
        self._layers = Layers(self._n_symbols, start, step)

    @classmethod
    def from_regex(
        cls, pattern: str, alphabet: Sequence[str], *, max_states: int = _MAX_STATES
    ) -> "Automaton":
        """The machine for the sequences that match a regular expression from end to end.

        Args:
            pattern: in Python's syntax, without anchors, flags, lookarounds and backreferences.
            alphabet: a character for each symbol.
        """
        matcher = Matcher(pattern, alphabet)
        return cls(
            len(alphabet), matcher.start, matcher.step, accept=matcher.accept, max_states=max_states
        )

    def space(
        self, n: int, accept: Callable[[Any], bool] | None = None, *, block: str = "symbol"
    ) -> Space:
        """The accepted sequences of n symbols. The one block is (n, n_symbols), and one-hot.

        Args:
            accept: a condition on the last state, beside the machine's own.
        """
        n, k = whole_number("n", n, 0), self._n_symbols
        if not isinstance(block, str):
            raise LCLRError(f"block must be a name, got {block!r:.60}")
        last = self._last_states(n)
        accepted = np.ones(len(last), bool)
        for condition in (self._accept, accept):
            if condition is not None:
                check_function("accept", condition, ("the state",))
                accepted &= np.fromiter(map(condition, last), bool, len(last))
        diagram = self._layers.diagram(np.arange(n * k).reshape(n, k), accepted, n * k)
        return Language(block, (n, k), diagram).space()

    def __repr__(self) -> str:
        return f"Automaton(n_symbols={self._n_symbols}, start={self._layers.states[0][0]!r:.60})"

    def _last_states(self, n: int) -> list[Hashable]:
        room = self._max_states * _SYMBOLS_PER_STATE // max(self._n_symbols, _SYMBOLS_PER_STATE)
        try:
            fits = self._layers.explore(n, room)
        except TypeError as error:
            if "unhashable" not in str(error):
                raise
            raise LCLRError(f"a state must be hashable, as a tuple is: {error}") from error
        if not fits:
            sizes = [len(states) for states in self._layers.states[:n]]
            raise LCLRError(
                f"the automaton needs more than {room:,} states for {n} symbols, and has "
                f"{sizes[-1]:,} after {len(sizes) - 1}. Keep in a state only what later steps "
                "need, or raise max_states"
            )
        return self._layers.states[n]
