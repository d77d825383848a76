"""Our own noisy paraphrase setting: clauses from unrelated texts, inserted at random."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.data.splits import DRAWS, Splits
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.pair import Pair

_SHORTEST, _LONGEST = 3, 10  # words of a clause


def with_noise(splits: Splits, level: float, seed: int) -> Splits:
    """Each text gets a Poisson number of clauses from other rows, `level` on average."""
    if level == 0:
        return splits
    # These streams follow those that the same seed gave to `split`.
    rngs = np.random.default_rng(seed).spawn(DRAWS + 3)[DRAWS:]
    pairs = zip(vars(splits).values(), rngs, strict=True)
    return Splits(*(_noisy(rows, level, rng) for rows, rng in pairs))


def _noisy(rows: Sequence[Row], level: float, rng: np.random.Generator) -> list[Row]:
    if not all(isinstance(row.x, Pair) and type(row.x.a) is str for row in rows):
        raise LCLRError("data.noise needs pairs of plain texts, without parses of their own")
    clauses = [[clause for text in row.x for clause in _clauses(text)] for row in rows]
    donors = [number for number, found in enumerate(clauses) if found]
    if len(donors) < 2:
        raise LCLRError(f"data.noise needs two rows with a clause of {_SHORTEST} words or more")

    def noisy(text: str, row: int) -> str:
        pieces = text.split(", ")
        for _ in range(rng.poisson(level)):
            while (donor := donors[rng.integers(len(donors))]) == row:
                pass
            clause = clauses[donor][rng.integers(len(clauses[donor]))]
            pieces.insert(rng.integers(len(pieces)), clause)
        return ", ".join(pieces)

    return [replace(row, x=Pair(*(noisy(t, k) for t in row.x))) for k, row in enumerate(rows)]


def _clauses(text: str) -> list[str]:
    """The stretches between commas, cut to length."""
    stretches = [re.sub(r'[\s".?!]+$|"', "", piece).split() for piece in text.split(", ")]
    return [" ".join(words[:_LONGEST]) for words in stretches if len(words) >= _SHORTEST]
