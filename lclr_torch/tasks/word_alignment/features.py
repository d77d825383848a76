"""The features of one pair's links and neighbouring links. None needs a parser.

Deletions score nothing. A cost for them would make every link worth keeping, and inference slow.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from anyascii import anyascii
from scipy import sparse
from scipy.special import log_softmax

from lclr_torch.spaces.word_links import STEPS, neighbours_among
from lclr_torch.text.words import trigrams

Columns = dict[str, np.ndarray]

_SHARPNESS = 20.0  # of the softmax over a word's cosines
_LIKELY = 0.1  # two links that are both weaker get nothing for being neighbours
_SHORT = 3  # letters; in most languages such words are function words
_DIRECTIONS = "in b", "in a", "in order", "crossed"


class Sentence:
    """Each attribute has an entry for each word."""

    def __init__(self, words: Sequence[str], vectors: np.ndarray) -> None:
        vectors = _unit(vectors.astype(np.float32))
        self.vectors = vectors
        # The mean mostly says which language this is. A short sentence gives no good one.
        self.centred = _unit(vectors - vectors.sum(axis=0) / (len(words) + 2))
        self.spelling = np.array(list(map(_romanised, words)), object)
        self.is_mark = np.array([not any(map(str.isalnum, word)) for word in words])
        self.is_short = np.array([len(word) <= _SHORT for word in words]) & ~self.is_mark
        self.place = (np.arange(len(words)) + 0.5) / len(words)


class WordPairs:
    """Every word of a against every word of b.

    Attributes:
        log_odds: for a and for b, (n, m): the log of the softmax over each word's cosines.
        strength: the geometric mean of the two softmaxes.
    """

    def __init__(self, a: Sentence, b: Sentence) -> None:
        self.a, self.b, self.cosine = a, b, a.centred @ b.centred.T
        self.log_odds = [log_softmax(_SHARPNESS * self.cosine, axis=axis) for axis in (1, 0)]
        self.strength = np.exp(sum(self.log_odds) / 2)
        self.is_best = [self.cosine == self.cosine.max(axis, keepdims=True) for axis in (1, 0)]
        self.mutual = self.is_best[0] & self.is_best[1]
        self.is_free = ~self.mutual.any(axis=1), ~self.mutual.any(axis=0)

    def match(self) -> Columns:
        a, b, strength = self.a, self.b, self.strength
        free_a, free_b = self.is_free[0][:, None], self.is_free[1]
        same, spelling = a.spelling[:, None] == b.spelling, _spelling(a.spelling, b.spelling)
        around = np.pad(strength, 1)
        around[0, 0] = around[-1, -1] = 1  # the two starts match, and so do the two ends
        before, after = around[:-2, :-2], around[2:, 2:]
        nearby = np.minimum(*_near_to_neighbours(strength))
        return {
            "link": np.ones(()),
            "cosine": a.vectors @ b.vectors.T,
            "centred cosine": self.cosine,
            "strength": strength,
            "root of strength": np.sqrt(strength),
            "log odds from a": self.log_odds[0].clip(-10) / 10,
            "log odds from b": self.log_odds[1].clip(-10) / 10,
            "best of a's word": self.is_best[0],
            "best of b's word": self.is_best[1],
            "best of both": self.mutual,
            "a's word is free": free_a,
            "b's word is free": free_b,
            "both are free": free_a & free_b,
            "same word": same,
            "same word, only once": same & (same.sum(1, keepdims=True) + same.sum(0) == 2),
            "spelling": spelling,
            "both are marks": a.is_mark[:, None] & b.is_mark,
            "one is a mark": a.is_mark[:, None] != b.is_mark,
            "both are short": a.is_short[:, None] & b.is_short,
            "one is short": a.is_short[:, None] != b.is_short,
            "distance from the diagonal": np.abs(a.place[:, None] - b.place),
            "near its neighbours' links": nearby,
            "words before match": before,
            "words after match": after,
            "words on both sides match": before * after,
            "fills a gap": before * after * (free_a & free_b),
        }

    def neighbour(self) -> tuple[list[str], sparse.csr_array]:
        """Each direction has its own weights."""
        place, first, second = neighbours_among(np.ones(self.cosine.shape, bool))
        strength = self.strength.ravel()
        likely = np.maximum(strength[first], strength[second]) >= _LIKELY
        place, first, second = place[likely], first[likely], second[likely]
        step, follows = place % len(STEPS), strength[second] < strength[first]
        weaker, stronger = np.where(follows, second, first), np.where(follows, first, second)
        i, j = np.divmod(weaker, len(self.b.place))
        free = np.choose(
            step,
            [
                self.is_free[1][j],
                self.is_free[0][i],
                *[self.is_free[0][i] & self.is_free[1][j]] * 2,
            ],
        )
        short = np.choose(
            step,
            [
                self.b.is_short[j],
                self.a.is_short[i],
                *[self.a.is_short[i] & self.b.is_short[j]] * 2,
            ],
        )
        columns = {
            "neighbours": np.ones(len(place)),
            "the stronger's strength": strength[stronger],
            "root of the weaker's strength": np.sqrt(strength[weaker]),
            "the weaker's cosine": self.cosine.ravel()[weaker],
            "adds a free word before": free & ~follows,
            "adds a free word after": free & follows,
            "adds a short free word before": free & short & ~follows,
            "adds a short free word after": free & short & follows,
            "adds a mark": self.a.is_mark[i] | self.b.is_mark[j],
        }
        names = [f"{direction}: {name}" for direction in _DIRECTIONS for name in columns]
        at = (
            np.repeat(place, len(columns)),
            (step[:, None] * len(columns) + np.arange(len(columns))).ravel(),
        )
        shape = self.cosine.size * len(STEPS), len(names)
        return names, sparse.csr_array((matrix_of(columns).ravel(), at), shape)

    def whole(self) -> dict[str, float]:
        ratio = np.log(len(self.a.place) / len(self.b.place))
        return {"length ratio": ratio, "length ratio, squared": ratio**2}


def matrix_of(columns: Columns) -> np.ndarray:
    """(parts, features) in float32."""
    stacked = np.stack(np.broadcast_arrays(*columns.values()), axis=-1, dtype=np.float32)
    return stacked.reshape(-1, len(columns))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


@lru_cache(maxsize=2**16)
def _romanised(word: str) -> str:
    return anyascii(word).casefold() or word


def _spelling(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The Dice coefficient of two words' letter trigrams."""
    of_a, of_b = list(map(trigrams, a)), list(map(trigrams, b))
    return np.array([[2 * len(x & y) / (len(x) + len(y)) for y in of_b] for x in of_a])


def _near_to_neighbours(strength: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For a and for b: how near a link is to the links of the words around its own, 0 to 1."""

    def closeness(length: int, reach: float) -> np.ndarray:
        return np.exp(-np.abs(np.subtract.outer(*[np.arange(length)] * 2)) / reach)

    def of_rows(links: np.ndarray) -> np.ndarray:
        n, m = links.shape
        around = (closeness(n, 1.0) - np.eye(n)) @ links
        return around @ closeness(m, 4.0) / (around.sum(axis=1, keepdims=True) + 1e-3)

    return of_rows(strength), of_rows(strength.T).T
