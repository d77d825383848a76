"""Full names: words are matched to words, over the scores that a model gives to single words."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import accumulate, product
from math import sqrt
from typing import Any, NamedTuple, Self
from unicodedata import east_asian_width

import numpy as np

from lclr_torch.data.rows import chunks
from lclr_torch.pairs.names.decomposition import Decomposition, Piece, Term
from lclr_torch.pairs.names.orders import Against
from lclr_torch.pairs.names.word_matching import (
    MOST_INITIALS,
    MOST_WORDS,
    Costs,
    Room,
    Units,
    is_extra,
    match_words,
    new_room,
)
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.sounds import sound
from lclr_torch.spaces.batch import offsets_of

WordScore = Callable[[Sequence[Pair]], np.ndarray]

_SAMPLE = 128  # pairs of words
_SOUND_ALIKE = 0.5  # added to the count of two first letters, which may have begun no training word
_MOST_JOINED = 3  # words, unless they are the whole name
_MOST_SCORES = 2**23  # in memory at a time
# On a scale from 0, the median score of a mismatch of two words, to 1, that of a true pair.
# experiments/full_names.py chose them on dev names.
LEVELS = {
    "extra": 0.55,
    "unmatched": -0.3,
    "initial": 0.95,
    "per_tenfold_rarer": 0.1,
    "run_together": -0.1,
    "floor": 0.5,
    "least_chance": 0.03,  # of one first letter given the other, for an initial to fit
}


class _Unit(NamedTuple):
    text: str
    words: tuple[int, ...]
    places: list[int]  # of its letters in the name


@dataclass(frozen=True)
class FullNames:
    """All names here are folded.

    Attributes:
        first_letters: for a letter of a and one of b, how often they begin a true pair of words,
            and whether they sound alike.
        sample: while the model still changes, true pairs of words on which to measure its scale.
        scale: in place of those, the median scores of a mismatch of two words and of a true pair.
    """

    first_letters: Sequence[tuple[str, str, int, bool]]
    sample: Sequence[Sequence[str]] = ()
    scale: Sequence[float] | None = None

    @classmethod
    def of(cls, pairs: Sequence[Pair], *, sounds: bool) -> Self:
        words: list[tuple[str, str]] = []
        for a, b in ((pair.a.split(), pair.b.split()) for pair in pairs):
            words += zip(a, b, strict=True) if len(a) == len(b) else [("".join(a), "".join(b))]
        counts, alike = Counter((a[0], b[0]) for a, b in words), []
        if sounds:
            of_a, of_b = (sorted(set("".join(side))) for side in zip(*words, strict=True))
            alike = [(a, b) for a, b in product(of_a, of_b) if sound(a) == sound(b)]
        is_alike = dict.fromkeys(counts, False) | dict.fromkeys(alike, True)
        first_letters = [(a, b, counts[a, b], flag) for (a, b), flag in is_alike.items()]
        sample = list(dict.fromkeys(words))
        sample = sample[:: max(len(sample) // _SAMPLE, 1)][:_SAMPLE]
        return cls(first_letters, sample)

    def without_sample(self, score: WordScore | None) -> Self:
        """For a model that is trained, and whose file must hold no row. None keeps no scale."""
        return replace(self, sample=(), scale=None if score is None else self._scale(score))

    def decompositions(self, pairs: Sequence[Pair], score: WordScore) -> list[Decomposition | None]:
        """None for a pair of single words, which the model scores as it is."""
        full = [x for x in dict.fromkeys(pairs) if len(_words(x.a)) + len(_words(x.b)) > 2]
        if not full:
            return [None] * len(pairs)
        needed = list(dict.fromkeys(pair for x in full for _, pair in _unit_pairs(x)))
        known = dict(zip(needed, score(needed).tolist(), strict=True))
        a, b = map(self._units, zip(*full, strict=True), (0, 1))
        costs, room, found = self._costs(score), new_room(), {}
        for number, x in enumerate(full):
            scores = np.full([len(_units_of(name)) for name in x], -np.inf, np.float32)
            for place, pair in _unit_pairs(x):
                scores[place] = known[pair]
            found[x] = _decomposition(x, number, a, b, scores, costs, room)
        return list(map(found.get, pairs))

    def against(
        self, names: Sequence[str], *, words_against: Against, score: WordScore
    ) -> Callable[[Sequence[str]], np.ndarray]:
        """As `words_against`, for names of any number of words."""
        units = [unit for name in names for unit in _units_of(name)]
        words = dict.fromkeys(unit.text for unit in units if len(unit.words) == 1)
        texts = list(words | dict.fromkeys(unit.text for unit in units))
        column = {text: k for k, text in enumerate(texts)}
        listed = self._units(names, 1)._replace(column=np.array([column[u.text] for u in units]))
        against_all = words_against(texts)
        against_words = cache(lambda: words_against(list(words)))  # only for queries' joined words
        costs, room, others = self._costs(score), new_room(), np.arange(len(names))

        def scores_of(queries: Sequence[str]) -> np.ndarray:
            if len(units) == len(names) and all(len(_words(query)) == 1 for query in queries):
                found = against_all(queries)
                return found if len(texts) == len(names) else found[:, listed.column]
            f = np.empty((len(queries), len(names)), np.float32)
            for some in chunks(range(len(queries)), max(_MOST_SCORES // len(texts) // 4, 8)):
                of_queries = [unit for k in some for unit in _units_of(queries[k])]
                joined = [u.text for u in of_queries if len(u.words) > 1]
                rows = _rows(joined, against_words()) if joined else {}
                rows |= _rows([u.text for u in of_queries if len(u.words) == 1], against_all)
                asked = self._units([queries[k] for k in some], 0)
                for number, k in enumerate(some):
                    scores = np.empty((len(_units_of(queries[k])), len(texts)), np.float32)
                    for row, unit in zip(scores, _units_of(queries[k]), strict=True):
                        row[: len(rows[unit.text])] = rows[unit.text]
                    match_words(asked, number, listed, others, scores, costs, room, f[k])
            return f

        return scores_of

    def _scale(self, score: WordScore) -> Sequence[float]:
        if self.scale is not None:
            return self.scale
        a, b = zip(*self.sample, strict=True)
        f = score(list(map(Pair, a * 2, b + b[len(b) // 2 :] + b[: len(b) // 2])))
        return np.median(f.reshape(2, -1), axis=1)[::-1].tolist()

    def _costs(self, score: WordScore) -> Costs:
        low, high = self._scale(score)
        initial = LEVELS["initial"] + LEVELS["per_tenfold_rarer"] * np.log10(self._likelihoods)
        return Costs(
            extra=low + LEVELS["extra"] * (high - low),
            unmatched=low + LEVELS["unmatched"] * (high - low),
            floor=min(low + LEVELS["floor"] * (high - low), 0.0),
            run_together=LEVELS["run_together"] * (high - low),
            initial=low + initial.clip(LEVELS["unmatched"]) * (high - low),
            initial_fits=((self._likelihoods >= LEVELS["least_chance"]) | self._sound_alike) * 1.0,
        )

    @cached_property
    def _numbers(self) -> list[dict[str, int]]:
        """Of each side's letters, from 1. Names in b's script may keep the initials of a's."""
        a, b, *_ = zip(*self.first_letters, strict=True)
        return [{c: k for k, c in enumerate(dict.fromkeys(side), 1)} for side in (a, a + b)]

    @cached_property
    def _sound_alike(self) -> np.ndarray:
        a, b = self._numbers
        alike = np.zeros((len(a) + 1, len(b) + 1), bool)
        for of_a, of_b, _, is_alike in self.first_letters:
            alike[a[of_a], b[of_b]] = is_alike
        return alike

    @cached_property
    def _likelihoods(self) -> np.ndarray:
        """For two first letters, the larger chance of the one given the other."""
        a, b = self._numbers
        counts = np.full(self._sound_alike.shape, 1e-9)
        for of_a, of_b, count, is_alike in self.first_letters:
            counts[a[of_a], b[of_b]] = count + _SOUND_ALIKE if is_alike else count
        chance = counts / (1 + np.minimum.outer(counts.sum(axis=1), counts.sum(axis=0)))
        chance[list(a.values()), list(a.values())] = 1
        return chance

    def _units(self, names: Sequence[str], side: int) -> Units:
        """Each unit's column is its number within its name."""
        numbers, rows, weights, totals, may_lack = self._numbers[side], [], [], [], []

        def numbered(letters: str) -> list[int]:
            return [numbers.get(c, 0) for c in letters[:MOST_INITIALS].ljust(MOST_INITIALS)]

        for name in names:
            words = _words(name)
            full = [k for k, word in enumerate(words) if len(_initials(word)) != 1]
            of_words = [sqrt(len(word)) for word in words]  # short words often match by chance
            totals.append(sum(of_words))
            may_lack.append(len(words) > 1 and bool(full))
            optional = _optional_words(len(words), full)
            for column, unit in enumerate(_units_of(name)):
                initials = _initials(unit.text) if len(unit.words) == 1 < len(words) else ""
                first = numbered("".join(words[k][0] for k in unit.words))
                is_optional = unit.words[0] in optional
                is_key = len(full) == 1 and full[0] in unit.words
                bits = sum(1 << k for k in unit.words)
                counts = bits, len(unit.words), column, len(initials), is_optional, is_key
                rows.append([*first, *numbered(initials), *counts])
                weights.append(sum(of_words[k] for k in unit.words))
        first_letters, letters, rest = np.hsplit(np.array(rows), [MOST_INITIALS, 2 * MOST_INITIALS])
        return Units(
            offsets_of(np.array([len(_units_of(name)) for name in names])),
            np.array([len(_words(name)) for name in names]),
            *map(np.array, (may_lack, totals, weights, first_letters, letters)),
            *rest.T.copy(),
        )


def _words(name: str) -> list[str]:
    """A name of too many words is aligned as it is written."""
    words = name.split()
    return words if len(words) <= MOST_WORDS else [name]


@lru_cache(maxsize=2**13)
def _units_of(name: str) -> list[_Unit]:
    """Runs go round the end of the name, since "Berg, van der" is "van der Berg"."""
    words, units = _words(name), []
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    for size in sorted({*range(1, min(len(words), _MOST_JOINED) + 1), len(words)}):
        for first in range(len(words)):
            run = tuple((first + k) % len(words) for k in range(size))
            places = [place for k in run for place in range(starts[k], starts[k + 1] - 1)]
            units.append(_Unit("".join(words[k] for k in run), run, places))
    return units


def _initials(word: str) -> str:
    """Its letters, if each may stand for a word. A Chinese character or a kana does not."""
    letters = "".join(filter(str.isalpha, word))
    return "" if letters[MOST_INITIALS:] or "W" in map(east_asian_width, letters) else letters


def _optional_words(n_words: int, full: Sequence[int]) -> Sequence[int]:
    """The initials, or else any word. Of a name that is mostly initials, the last of several."""
    initials = [k for k in range(n_words) if k not in full]
    return (initials or full) if len(full) >= max(len(initials), 2) else initials[1:][-1:]


def _unit_pairs(x: Pair) -> Iterator[tuple[tuple[int, int], Pair]]:
    for (i, a), (j, b) in product(enumerate(_units_of(x.a)), enumerate(_units_of(x.b))):
        if len(a.words) == 1 or len(b.words) == 1:
            yield (i, j), Pair(a.text, b.text)


def _rows(texts: Sequence[str], against: Callable[[Sequence[str]], np.ndarray]) -> dict[str, Any]:
    distinct = list(dict.fromkeys(texts))
    return dict(zip(distinct, against(distinct), strict=True))


def _decomposition(
    x: Pair, number: int, a: Units, b: Units, scores: np.ndarray, costs: Costs, room: Room
) -> Decomposition:
    """Walks back through the kernel's states."""
    f, (of_a, of_b), m = np.empty(1, np.float32), map(_units_of, x), len(_words(x.b))
    state = match_words(a, number, b, np.array([number]), scores, costs, room, f)
    pieces: list[Piece] = []
    total = float(a.total[number] + b.total[number])
    terms, left_of_b = [], [k for k in range(m) if not state >> k & 1]
    mean = float(room.best[state]) / total
    while state:
        u, v = room.last[state].tolist()
        before = state ^ int(a.words[u] << m) ^ (int(b.words[v]) if v >= 0 else 0)
        value, state = float(room.best[state] - room.best[before]) / total, before
        first = of_a[i := u - a.start[number]]
        if v < 0:
            terms.append(Term(f"{first.text} ↔ ∅", "word left over", value))
            continue
        second = of_b[j := v - b.start[number]]
        weight = float(a.weight[u] + b.weight[v]) / total
        if abs(value - weight * float(scores[i, j])) <= 1e-9:
            pieces.append(Piece(Pair(first.text, second.text), weight, first.places, second.places))
        else:
            count = max(len(first.words), len(second.words))
            ends = (_initial_places(*end, count) for end in zip(x, (first, second), strict=True))
            links = list(zip(*ends, strict=False))
            terms.append(Term(f"{first.text} ↔ {second.text}", "initial", value, links))
    terms.reverse()
    for k in left_of_b:
        v = b.start[number] + k
        cost = costs.extra if is_extra.py_func(b, number, v, a, number) else costs.unmatched  # type: ignore[attr-defined]
        terms.append(
            Term(f"∅ ↔ {of_b[k].text}", "word left over", float(b.weight[v]) * cost / total)
        )
        mean += terms[-1].value
    if (mean >= 0) != (f.item() >= 0):
        reason = "a word is wrong or missing" if mean >= 0 else "only optional words are missing"
        terms.append(Term("(whole name)", reason, f.item() - mean))
    return Decomposition(f.item(), pieces[::-1], terms)


def _initial_places(name: str, unit: _Unit, count: int) -> list[int]:
    """Of its words' first letters, or of its own letters if they stand for `count` words."""
    if len(unit.words) == count:
        return [place for place in unit.places if name[place - 1 : place] in ("", " ")]
    return [place for place in unit.places if name[place].isalpha()]
