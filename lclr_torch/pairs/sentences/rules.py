"""The rules that ship. One of your own looks the same: `pair.a` and `pair.b` are `Parse`s."""

import cvxpy as cp
import numpy as np

from lclr_torch.pairs.text.parses import ParsedPair
from lclr_torch.pairs.text.words import number_value

Blocks = dict[str, cp.Variable]


def entities_match(h: Blocks, pair: ParsedPair) -> list[cp.Constraint]:
    """A word of a named entity matches only one of the same type, or the same word."""
    a, b = pair
    clash = (a.entities[:, None] != b.entities) & (a.lemmas[:, None] != b.lemmas)
    return [cp.sum(cp.multiply(clash, h["match"])) == 0]


def numbers_match(h: Blocks, pair: ParsedPair) -> list[cp.Constraint]:
    """A number matches only an equal number."""
    a, b = (np.array([number_value(word.casefold()) for word in text.words]) for text in pair)
    clash = (a[:, None] != b) & ~(np.isnan(a)[:, None] & np.isnan(b))
    return [cp.sum(cp.multiply(clash, h["match"])) == 0]


def roots_match(h: Blocks, pair: ParsedPair) -> list[cp.Constraint]:
    """The root of a sentence of a matches the root of a sentence of b."""
    roots = np.outer(pair.a.heads < 0, pair.b.heads < 0)
    return [cp.sum(cp.multiply(roots, h["match"])) >= 1]


def max_deletions(
    h: Blocks, pair: ParsedPair, *, most: int = 10, sides: str = "ab"
) -> list[cp.Constraint]:
    """At most this many words are deleted from each of the sides."""
    return [cp.sum(h[f"delete_{side}"]) <= most for side in sides]


SHIPPED = {
    rule.__name__: rule for rule in (entities_match, numbers_match, roots_match, max_deletions)
}
