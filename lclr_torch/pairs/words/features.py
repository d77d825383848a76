"""The features of one pair's links and neighbouring links. None needs a parser.

Inference is fast only while few links can gain, whatever the weights. So only the *candidates* have
features, about two links for each word, and deletions score nothing.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from anyascii import anyascii
from scipy import sparse

from lclr_torch.pairs.text.words import trigrams
from lclr_torch.pairs.words.similarity import centred, log_odds, nearness, unit
from lclr_torch.spaces.structures.word_links import STEPS, neighbours_among

Features = tuple[list[str], sparse.csr_array]  # their names, and (parts, features)

# A candidate is a word's best link, or one of its few best that has some strength.
_MOST_RANKS, _WEAKEST = 3, 0.003
_LIKELY = 0.1  # two links that are both weaker get nothing for being neighbours
_SURE = 0.5  # the strength from which a link guides those around it
_SHORT = 3  # letters; in most languages such words are function words
_DIRECTIONS = "in b", "in a", "in order", "crossed"


class Sentence:
    """Each attribute has an entry for each word."""

    def __init__(self, words: Sequence[str], vectors: np.ndarray) -> None:
        self.vectors = unit(vectors.astype(np.float32))
        self.centred = centred(self.vectors)
        self.spelling = np.array(list(map(romanised, words)), object)
        self.is_mark = np.array([not any(map(str.isalnum, word)) for word in words])
        self.is_short = np.array([len(word) <= _SHORT for word in words]) & ~self.is_mark
        self.place = (np.arange(len(words)) + 0.5) / len(words)


class WordPairs:
    """Every word of a against every word of b.

    Attributes:
        log_odds: for a and for b, (n, m): the log of the softmax over each word's cosines.
        strength: the geometric mean of the two softmaxes.
        is_free: for a and for b, whether a word is not the best of its own best partner.
    """

    def __init__(self, a: Sentence, b: Sentence) -> None:
        self.a, self.b, self.cosine = a, b, a.centred @ b.centred.T
        self.log_odds = log_odds(self.cosine)
        self.strength = np.exp(sum(self.log_odds) / 2)
        self.is_best = [self.cosine == self.cosine.max(axis, keepdims=True) for axis in (1, 0)]
        self.same = a.spelling[:, None] == b.spelling
        self.mutual = self.is_best[0] & self.is_best[1]
        self.is_free = ~self.mutual.any(axis=1), ~self.mutual.any(axis=0)
        ranks = [(-self.cosine).argsort(axis, kind="stable").argsort(axis) for axis in (1, 0)]
        self.is_candidate = np.minimum(*ranks) < np.where(self.strength > _WEAKEST, _MOST_RANKS, 1)

    def match(self, frequent: Sequence[str]) -> Features:
        """The `frequent` spellings have weights of their own."""
        columns = self._link_columns() | self._word_columns(frequent)
        wanted = self.is_candidate
        values = [np.broadcast_to(column, wanted.shape)[wanted] for column in columns.values()]
        place, shape = np.flatnonzero(wanted), (wanted.size, len(columns))
        return list(columns), _sparse(values, place, np.zeros_like(place), shape)

    def _link_columns(self) -> dict[str, np.ndarray]:
        a, b, strength = self.a, self.b, self.strength
        free_a, free_b = self.is_free[0][:, None], self.is_free[1]
        same, spelling = self.same, _spelling(a.spelling, b.spelling)
        around = np.pad(strength, 1)
        around[0, 0] = around[-1, -1] = 1  # the two starts match, and so do the two ends
        before, after = around[:-2, :-2], around[2:, 2:]
        sure = self.mutual & (strength > _SURE)
        of_a, of_b = _among_sure_links(sure), _among_sure_links(sure.T)
        kinds = {
            "same word": same,
            "both are marks": a.is_mark[:, None] & b.is_mark,
            "both are short": a.is_short[:, None] & b.is_short,
            "one is free": free_a | free_b,
        }
        by_kind = {
            "centred cosine": self.cosine,
            "root of strength": np.sqrt(strength),
            "words before match": before,
            "words after match": after,
            "near its neighbours' links": nearness(strength),
        } | {name: (of_a[name] + of_b[name].T) / 2 for name in of_a}
        alone = {
            "link": np.ones(()),
            "cosine": a.vectors @ b.vectors.T,
            "strength": strength,
            "log odds from a": self.log_odds[0].clip(-10) / 10,
            "log odds from b": self.log_odds[1].clip(-10) / 10,
            "best of a's word": self.is_best[0],
            "best of b's word": self.is_best[1],
            "best of both": self.mutual,
            "a's word is free": free_a,
            "b's word is free": free_b,
            "same word, only once": same & (same.sum(1, keepdims=True) + same.sum(0) == 2),
            "spelling": spelling,
            "one is a mark": a.is_mark[:, None] != b.is_mark,
            "one is short": a.is_short[:, None] != b.is_short,
            "distance from the diagonal": np.abs(a.place[:, None] - b.place),
            "words on both sides match": before * after,
            "fills a gap": before * after * (free_a & free_b),
        }
        products = {f"{k}: {name}": kinds[k] * by_kind[name] for k in kinds for name in by_kind}
        return alone | kinds | by_kind | products

    def _word_columns(self, frequent: Sequence[str]) -> dict[str, np.ndarray]:
        """What a link is worth depends on its words, and on how literal the whole pair is."""
        a, b, same, other = self.a.spelling, self.b.spelling, self.same, ~self.same
        recurs = same.any(axis=1)[:, None], same.any(axis=0)
        lengths = np.log(list(map(len, a)))[:, None], np.log(list(map(len, b)))
        of_pair = {
            "share of free words": sum(map(np.mean, self.is_free)) / 2,
            "share of words that recur": sum(map(np.mean, recurs)) / 2,
        }
        columns = {
            "other word: one recurs elsewhere": other & (recurs[0] | recurs[1]),
            "other word: both recur elsewhere": other & recurs[0] & recurs[1],
            "other word: log lengths": other * (lengths[0] + lengths[1]) / 2,
            "difference of log lengths": np.abs(lengths[0] - lengths[1]),
        }
        of_words = {f"“{word}”": (a == word)[:, None] | (b == word) for word in frequent}
        for name, values in (of_pair | of_words).items():
            columns |= {f"same word: {name}": same * values, f"other word: {name}": other * values}
        return columns

    def neighbour(self) -> Features:
        """Each direction has its own weights."""
        place, first, second = neighbours_among(self.is_candidate)
        strength = self.strength.ravel()
        likely = np.maximum(strength[first], strength[second]) >= _LIKELY
        place, first, second = place[likely], first[likely], second[likely]
        step, follows = place % len(STEPS), strength[second] < strength[first]
        weaker, stronger = np.where(follows, second, first), np.where(follows, first, second)
        i, j = np.divmod(weaker, len(self.b.place))

        def of_added_words(of_a: np.ndarray, of_b: np.ndarray) -> np.ndarray:
            """The first two directions add one word, and the others two."""
            return (of_a[i] | (step == 0)) & (of_b[j] | (step == 1))

        free = of_added_words(*self.is_free)
        short = of_added_words(self.a.is_short, self.b.is_short)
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
        shape = self.cosine.size * len(STEPS), len(names)
        return names, _sparse(list(columns.values()), place, step * len(columns), shape)

    def whole(self) -> dict[str, float]:
        ratio = np.log(len(self.a.place) / len(self.b.place))
        return {"length ratio": ratio, "length ratio, squared": ratio**2}


def _sparse(
    columns: Sequence[np.ndarray], rows: np.ndarray, first: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """In each of `rows`, the columns' values stand side by side from `first` on."""
    values = np.stack(columns, axis=-1, dtype=np.float32)
    k, column = values.nonzero()
    return sparse.csr_array((values[k, column], (rows[k], first[k] + column)), shape)


@lru_cache(maxsize=2**16)
def romanised(word: str) -> str:
    return anyascii(word).casefold() or word


def _spelling(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The Dice coefficient of two words' letter trigrams."""
    of_a, of_b = list(map(trigrams, a)), list(map(trigrams, b))
    return np.array([[2 * len(x & y) / (len(x) + len(y)) for y in of_b] for x in of_a])


def _among_sure_links(sure: np.ndarray) -> dict[str, np.ndarray]:
    """Each link against the sure links of the nearest words around a's word that have one.

    The two starts count as linked, and so do the two ends.
    """
    (n, m), (linked, partners) = sure.shape, sure.nonzero()
    linked, partners = np.r_[-1, linked, n], np.r_[-1, partners, m]
    i, j = np.ogrid[:n, :m]
    before, after = np.searchsorted(linked, i) - 1, np.searchsorted(linked, i, "right")
    up, down = i - linked[before], linked[after] - i
    left, right = j - partners[before], partners[after] - j
    between = (left > 0) & (right > 0)
    return {
        "between sure links": between * 1.0,
        "share of the gap between them": between / (left + right - 1).clip(1) / (up + down - 1),
        "in step with them": (left == up) / up + (right == down) / down,
        "out of step with them": np.log1p(np.minimum(abs(left - up), abs(right - down))),
    }
