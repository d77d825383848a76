"""Features of a pair as a whole."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from lclr_torch.pairs.sentences.columns import Feature
from lclr_torch.pairs.sentences.comparison import Comparison

_LONGEST_RUN = 4


def overlap(pairs: Comparison) -> Iterator[Feature]:
    """The share of each text that the other has too."""
    words, grid, run = pairs.words, pairs.grid, pairs.same
    for n in range(1, _LONGEST_RUN + 1):
        yield from _share(pairs, f"{n}-grams", grid.best(run), words.remaining >= n)
        going_on = np.flatnonzero(pairs.same & grid.both(words.remaining > 1))
        longer = np.zeros_like(run)
        longer[going_on] = run[grid.cell(grid.i[going_on] + 1, grid.j[going_on] + 1)]
        run = longer
    yield from _share(pairs, "rare words", pairs.echoed, words.rarity**2)
    yield from _share(pairs, "spelling", grid.best(pairs.spelling), words.content)
    for name, cosine in pairs.cosines.items():
        yield from _share(pairs, f"meaning {name}", grid.best(cosine), words.rarity)
    if pairs.cosines:
        yield Feature("cosine of the texts", pairs.text_cosine)


def mismatches(pairs: Comparison) -> Iterator[Feature]:
    """What one text has and the other lacks."""
    words = pairs.words
    lacking = {
        "number": words.number & ~pairs.twinned,
        "name": (words.capitalised | words.named) & words.content & ~words.number & ~pairs.echoed,
        "negation": words.negation & ~pairs.twinned,
        "modal": words.modal & ~pairs.twinned,
    }
    for name, flags in lacking.items():
        yield from pairs.sided((f"{name} only in a", "in b"), *(words.total(flags) > 0))
    new = np.log1p(words.total(words.content & ~pairs.echoed))
    yield from pairs.sided(("log new words in a", "in b"), *new / 3)
    yield from pairs.sided(("log length of a", "of b"), *np.log1p(words.total(~words.mark)) / 3)


def leaps(pairs: Comparison) -> Iterator[Feature]:
    """How far apart the other text has each two shared words that follow each other."""
    words, grid = pairs.words, pairs.grid
    cells = pairs.alike & grid.both(words.content)
    own, twin = np.hstack([(grid.i[cells], grid.j[cells]), (grid.j[cells], grid.i[cells])])
    shared, rank = np.unique(own, return_inverse=True)
    # In this order, the twins of the word before lie one stride back.
    stride = 2 * len(words)
    keys = np.sort(rank * stride + twin)
    after = np.searchsorted(keys, wanted := keys - stride)
    gaps = np.abs(keys[[after - 1, after]] - wanted).min(axis=0)
    leap = np.full(len(words), np.inf)
    np.minimum.at(leap, shared[keys // stride], gaps)
    follows = np.zeros(len(words), bool)
    follows[shared[1:]] = np.diff(grid.text[shared]) == 0
    total = words.total(np.log1p(np.where(follows, leap, 0)))
    yield from pairs.sided(
        ("leaps between words of a", "of b"), *total / words.total(follows).clip(1)
    )


def products(features: Sequence[Feature]) -> Iterator[Feature]:
    """Of every two features. A negation, for one, contradicts only where the rest is shared."""
    for first, second in combinations_with_replacement(features, 2):
        yield Feature(f"({first.name}) × ({second.name})", first.value * second.value)


def _share(pairs: Comparison, name: str, kept: np.ndarray, weight: np.ndarray) -> Iterator[Feature]:
    shares = pairs.words.total(kept * weight) / pairs.words.total(weight).clip(1e-9)
    return pairs.sided((f"{name} shared, of a", "of b"), *shares)
