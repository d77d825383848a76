"""The readings of a full name, and ranking by the best of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, permutations

import numpy as np
import regex

from lclr_torch.data.rows import chunks
from lclr_torch.pairs.text.folding import Folding
from lclr_torch.spaces.batch import starts_of

# Given a list of names: the function from some queries to their scores, (queries, names).
Against = Callable[[Sequence[str]], Callable[[Sequence[str]], np.ndarray]]

_FEWEST_QUERIES, _MOST_QUERIES, _MOST_SCORES = 32, 512, 2**22  # at a time
_MOST_PERMUTED = 4  # words
_TITLES = """mr mrs ms miss mx dr prof professor sir dame lord lady rev rabbi sheikh shaykh imam
    hon gen col capt lt sgt herr frau mme mlle sra srta jr sr phd md esq
    מר גב' גברת ד"ר פרופ' פרופסור הרב רבי סר לורד שייח' ג'וניור
    господин госпожа доктор проф профессор сэр лорд шейх младший старший
    السيد السيدة الدكتور الدكتورة دكتور الشيخ الأستاذ الحاج
    ミスター ドクター サー ジュニア 先生 女士 博士 爵士"""
_BETWEEN_WORDS = regex.compile(r"[ ,،、・·]+")


@lru_cache(maxsize=2**13)
def word_orders(name: str, fold: Folding) -> tuple[str, ...]:
    """Every order of a few words, and every rotation of many. The order as given comes first."""
    words = [word for word in _BETWEEN_WORDS.split(fold(name)) if word]
    rotations = (words[k:] + words[:k] for k in range(len(words)))
    orders = permutations(words or [name]) if len(words) <= _MOST_PERMUTED else rotations
    return tuple(dict.fromkeys(map(" ".join, orders)))


@lru_cache(maxsize=2**13)
def without_titles(name: str, fold: Folding) -> tuple[str, ...]:
    """The name and, if it has titles beside other words, the name without them."""
    words = fold(name).split()
    kept = [word for word in words if word not in _titles(fold)]
    return (name, " ".join(kept)) if 0 < len(kept) < len(words) else (name,)


@cache
def _titles(fold: Folding) -> set[str]:
    return set(map(fold, _TITLES.split()))


def best_of_readings(
    queries: Iterable[Sequence[str]], candidates: Sequence[Sequence[str]], against: Against
) -> Iterator[np.ndarray]:
    """For each query, f of every candidate, in the best reading of each."""
    scores_of = against(names := list(chain(*candidates)))
    at_once = int(np.clip(_MOST_SCORES // len(names), _FEWEST_QUERIES, _MOST_QUERIES))
    for some in chunks(queries, at_once):
        best = np.full((len(some), len(candidates)), -np.inf, np.float32)
        for part in chunks(((k, name) for k, ways in enumerate(some) for name in ways), at_once):
            owners, written = zip(*part, strict=True)
            scores = scores_of(written)
            if scores.shape[1] > len(candidates):
                scores = np.maximum.reduceat(scores, starts_of(candidates), axis=1)
            for owner, row in zip(owners, scores, strict=True):
                np.maximum(best[owner], row, out=best[owner])
        yield from best
