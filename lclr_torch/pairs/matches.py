"""How the block `match` of a pair's space stands for links between the two texts' tokens."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lclr_torch.spaces.narrowing import fixing
from lclr_torch.spaces.space import Space
from lclr_torch.spaces.structures.segment_alignments import token_pairs

Link = tuple[int, int]


class TokenMatches:
    """Part (i, j) links token i of a with token j of b."""

    def spans(self, index: tuple[int, ...]) -> tuple[slice, slice]:
        """The tokens of a and of b in one part."""
        return slice(index[0], index[0] + 1), slice(index[1], index[1] + 1)

    def links(self, match: np.ndarray) -> np.ndarray:
        """(n, m), from a chosen block."""
        return match

    def block(self, links: np.ndarray) -> np.ndarray:
        """The chosen block that comes nearest to these (n, m) links."""
        return links

    def gains(self, scores: dict[str, np.ndarray]) -> np.ndarray:
        """(n, m): what each link scores, less the deletions of its two ends."""
        return scores["match"] - np.add.outer(scores["delete_a"], scores["delete_b"])

    def fixed(self, space: Space, link: Link, *, linked: bool) -> Space:
        """The structures that have this link, or those that lack it."""
        part = [space.slices["match"].start + link[0] * space.blocks["match"][1] + link[1]]
        return fixing(space, part, []) if linked else fixing(space, [], part)


@dataclass(frozen=True)
class SegmentMatches(TokenMatches):
    """A part links every token of a segment of a with every token of a segment of b."""

    longest: tuple[int, int]

    def spans(self, index: tuple[int, ...]) -> tuple[slice, slice]:
        i, j, more_a, more_b = index
        return slice(i, i + more_a + 1), slice(j, j + more_b + 1)

    def links(self, match: np.ndarray) -> np.ndarray:
        return token_pairs(match)

    def block(self, links: np.ndarray) -> np.ndarray:
        """Links that touch side by side make one segment, which is cut to the longest allowed."""
        match = np.zeros((*links.shape, *self.longest), bool)
        for a, b in ndimage.find_objects(ndimage.label(links)[0]):
            lengths = np.minimum((a.stop - a.start, b.stop - b.start), self.longest)
            match[a.start, b.start, *(lengths - 1)] = True
        return match

    def gains(self, scores: dict[str, np.ndarray]) -> np.ndarray:
        """That of the best part that holds the link."""
        gains = np.full(scores["match"].shape[:2], -np.inf)
        for index in np.ndindex(scores["match"].shape):
            a, b = self.spans(index)
            if a.stop <= len(gains) and b.stop <= len(gains.T):
                deleted = scores["delete_a"][a].sum() + scores["delete_b"][b].sum()
                gains[a, b] = gains[a, b].clip(scores["match"][index] - deleted)
        return gains

    def fixed(self, space: Space, link: Link, *, linked: bool) -> Space:
        """To force it, every other part that holds the token of a is forbidden."""
        i, j, more_a, more_b = np.indices(space.blocks["match"]).reshape(4, -1)
        has_a = (i <= link[0]) & (link[0] <= i + more_a)
        has_b = (j <= link[1]) & (link[1] <= j + more_b)
        off = np.flatnonzero(has_a & (has_b != linked)).tolist()
        if linked:
            off.append(space.slices["delete_a"].start + link[0])
        return fixing(space, [], off)
