"""A pair that is scored as a weighted sum of smaller pairs, as full names are by their words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lclr_torch.pairs.matches import Link
from lclr_torch.pairs.pair import Pair


class Piece(NamedTuple):
    """A smaller pair. `of_a` and `of_b` give the place of each of its tokens in the whole pair."""

    x: Pair
    weight: float
    of_a: Sequence[int]
    of_b: Sequence[int]

    def placed(self, links: Iterable[Sequence[int]]) -> list[Link]:
        return [(self.of_a[i], self.of_b[j]) for i, j in links]

    def within(self, links: Sequence[Link]) -> list[Link]:
        """Those of the whole pair's links that lie in the piece, by its own positions."""
        a, b = self.of_a, self.of_b
        return [(a.index(i), b.index(j)) for i, j in links if i in a and j in b]


class Term(NamedTuple):
    """What the score gets beside its pieces."""

    part: str
    feature: str
    value: float
    links: Sequence[Link] = ()


@dataclass(frozen=True)
class Decomposition:
    """`score` is the sum of the terms, and of each piece's f times its weight."""

    score: float
    pieces: Sequence[Piece]
    terms: Sequence[Term]

    def links(self, of_pieces: Iterable[Iterable[Sequence[int]]]) -> list[Link]:
        """Of the whole pair, given those of each piece."""
        links = [link for term in self.terms for link in term.links]
        for piece, of_piece in zip(self.pieces, of_pieces, strict=True):
            links += piece.placed(of_piece)
        return sorted(links)

    def allows(self, forced: Sequence[Link], forbidden: Sequence[Link]) -> bool:
        """Whether the pair may keep these pieces when links are forced and forbidden."""
        fixed = {link for term in self.terms for link in term.links}
        inside = (link in fixed or any(p.within([link]) for p in self.pieces) for link in forced)
        return all(inside) and fixed.isdisjoint(forbidden)
