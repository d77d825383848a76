"""A regular expression as the step of an automaton.

greenery parses it. Its own machine is not used, since it is built whole and may be exponentially
large. Here a state is the set of *rests* of the pattern that may still follow, each of which is
empty or begins with a class of characters (Antimirov, 1996). Only states that occur are made.
"""

from collections.abc import Sequence
from typing import Any

from greenery import Charclass, Pattern, parse
from greenery.parse import NoMatch

from lclr_torch.errors import LCLRError

Rest = tuple[Any, ...]  # of classes, patterns, and repeats as (body, least, most or None)
State = frozenset[int]  # the numbers of rests
_MATCHED = 0  # the empty rest


class Matcher:
    def __init__(self, pattern: str, alphabet: Sequence[str]) -> None:
        letters = list(alphabet) if isinstance(alphabet, Sequence) else []
        are_characters = all(isinstance(letter, str) and len(letter) == 1 for letter in letters)
        if not letters or not are_characters or len(set(letters)) < len(letters):
            raise LCLRError(f"the alphabet must list distinct characters, got {alphabet!r:.60}")
        if not isinstance(pattern, str):
            raise LCLRError(f"the pattern must be a string, got {pattern!r:.60}")
        try:
            parsed = parse(pattern)
        except (NoMatch, IndexError, ValueError) as error:
            raise LCLRError(f"cannot read the regular expression {pattern!r}: {error}") from error
        _check_letters(parsed, letters)
        self._letters = letters
        self._rests: list[Rest] = [()]
        self._numbers: dict[Rest, int] = {(): _MATCHED}
        self._moves: dict[int, list[State]] = {_MATCHED: [frozenset()] * len(letters)}
        self.start = self._unfolded((parsed,))

    def step(self, state: State, position: int, symbol: int) -> State | None:
        moves = self._moves
        following = [(moves.get(rest) or self._moves_of(rest))[symbol] for rest in state]
        return frozenset().union(*following) or None

    def accept(self, state: State) -> bool:
        return _MATCHED in state

    def _moves_of(self, number: int) -> list[State]:
        """What may follow each symbol."""
        first, after = self._rests[number][0], self._unfolded(self._rests[number][1:])
        moves = [after if first.accepts(letter) else frozenset() for letter in self._letters]
        return self._moves.setdefault(number, moves)

    def _unfolded(self, rest: Rest) -> State:
        seen, waiting, ready = set(), [rest], []
        while waiting:
            if (rest := waiting.pop()) in seen:
                continue
            seen.add(rest)
            match rest:
                case (Pattern(concs=options), *after):
                    waiting += [(*map(_repeat, option.mults), *after) for option in options]
                case ((body, least, most), *after):
                    if least == 0:
                        waiting.append(tuple(after))
                    if most != 0:
                        fewer = body, max(least - 1, 0), most and most - 1
                        waiting.append((body, fewer, *after))
                case _:
                    ready.append(self._number_of(rest))
        return frozenset(ready)

    def _number_of(self, rest: Rest) -> int:
        if rest not in self._numbers:
            self._numbers[rest] = len(self._rests)
            self._rests.append(rest)
        return self._numbers[rest]


def _repeat(mult: Any) -> tuple:
    return mult.multiplicand, mult.multiplier.min.v or 0, mult.multiplier.max.v


def _check_letters(node: Pattern | Charclass, letters: list[str]) -> None:
    """A stray space or an anchor would otherwise match nothing, in silence."""
    if isinstance(node, Pattern):
        for mult in (mult for option in node.concs for mult in option.mults):
            _check_letters(mult.multiplicand, letters)
    elif not node.negated and not any(map(node.accepts, letters)):
        raise LCLRError(
            f"the pattern has {str(node)!r}, which is not in the alphabet {''.join(letters)!r}. A "
            "pattern takes no spaces or anchors, and always matches the whole sequence"
        )
