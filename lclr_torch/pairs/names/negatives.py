"""Mismatches to train on. Random ones are too easy to teach much, so some sound alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from lclr_torch.data.rows import chunks
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.sounds import VOWELS, sound
from lclr_torch.reporting.metrics import top_positions

_NAMES_PER_POOL, _NAMES_PER_MINED_POOL = 256, 2048
_POOL = 2000  # candidates searched for each name, so that the work grows linearly with the data


def mismatches(
    pairs: Sequence[Pair],
    candidates: Sequence[str],
    gold: Mapping[str, list[int]],
    *,
    count: int,
    hard_share: float,
    sounds: bool,
    rng: np.random.Generator,
) -> Iterator[Pair]:
    """For each true pair, its first name with `count` wrong candidates, or all that there are.

    Args:
        gold: for each first name, the numbers of its right candidates.
        hard_share: the share that sound most like the pair. The rest are drawn at random.
        sounds: False compares letters, and not their sounds.
    """
    profiles = _profiles([*(a for a, _ in pairs), *candidates], sounds)
    of_names, of_candidates = profiles[: len(pairs)], profiles[len(pairs) :]
    n_hard = round(hard_share * count)
    for first in range(0, len(pairs), _NAMES_PER_POOL):
        some = pairs[first : first + _NAMES_PER_POOL]
        pool = rng.permutation(len(candidates))[: max(_POOL, 2 * count)]
        both = of_names[first : first + len(some)] + of_candidates[[gold[a][0] for a, _ in some]]
        for (a, _), likeness in zip(some, (both @ of_candidates[pool].T).toarray(), strict=True):
            nearest = pool[np.argsort(-likeness, kind="stable")]
            wrong = nearest[~np.isin(nearest, gold[a])]
            chosen = [*wrong[:n_hard], *rng.permutation(wrong[n_hard:])[: count - n_hard]]
            yield from (Pair(a, candidates[k]) for k in chosen)


def hardest(
    candidates: Sequence[str],
    gold: Mapping[str, list[int]],
    rank: Callable[[Sequence[str], Sequence[str]], Iterable[np.ndarray]],
    *,
    count: int,
    rng: np.random.Generator,
) -> Iterator[tuple[str, list[str]]]:
    """Each first name, with the `count` wrong candidates of a random pool that rank highest."""
    for names in chunks(gold, _NAMES_PER_MINED_POOL):
        pool = rng.permutation(len(candidates))[: max(_POOL, 2 * count)]
        for name, scores in zip(names, rank(names, [candidates[k] for k in pool]), strict=True):
            best = pool[top_positions(scores, count + len(gold[name]))].tolist()
            yield name, [candidates[k] for k in best if k not in gold[name]][:count]


def _profiles(names: Sequence[str], by_sound: bool) -> sparse.csr_array:
    """For each name, a unit vector of its sounds and its pairs of consecutive consonants.

    Without sounds, every letter stands for itself and counts as a consonant.
    """
    columns: dict[str, int] = {}
    vowels, entries = VOWELS if by_sound else "", []
    for row, name in enumerate(names):
        sounds = list(map(sound, name) if by_sound else name)
        consonants = ["#", *(each for each in sounds if each not in vowels), "#"]
        grams = {*sounds, *map("".join, pairwise(consonants))}
        entries += [
            (len(grams) ** -0.5, row, columns.setdefault(g, len(columns))) for g in sorted(grams)
        ]
    values, *at = zip(*entries, strict=True)
    return sparse.csr_array((values, at))
