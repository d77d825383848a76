"""How often unrelated names get a yes, by their two lengths. For docs/results/names.md.

python -m experiments.name_lengths [OVERRIDE ...]
"""

import sys
from collections.abc import Sequence

import numpy as np

from experiments.jobs import run_of
from lclr_torch.pairs.text.folding import folded
from lclr_torch.pairs.text.sounds import sound
from lclr_torch.runs.run import Run

LANGUAGES = "ar", "el", "he", "hi", "ja", "ko", "ru", "th", "zh"
LENGTHS = *range(1, 13), 16, 24, 32, 64, 128


def yes_rates(run: Run, lengths: Sequence[int] = LENGTHS, count: int = 100) -> np.ndarray:
    """(lengths of a, lengths of b), each over count² pairs that are cut from different test names.

    Cuts that are a letter or two long often spell each other by chance, and those are left out.
    """
    rng, records = np.random.default_rng(0), run.predictions["test"]
    a, b = (
        [_cut(names, length, rng) for length in lengths for _ in range(count)]
        for names in ([r["a"] for r in records[::2]], [r["b"] for r in records[1::2]])
    )
    yes = np.array(list(run.predictor.score_rows(a, b))) >= 0
    sounds = (np.array([" ".join(map(sound, name)) for name in side]) for side in (a, b))
    unrelated, cells = np.not_equal.outer(*sounds), (len(lengths), count) * 2
    return (yes & unrelated).reshape(cells).sum((1, 3)) / unrelated.reshape(cells).sum((1, 3))


def _cut(names: Sequence[str], length: int, rng: np.random.Generator) -> str:
    letters = ""
    while len(letters) < length:
        letters += folded(rng.choice(names)).replace(" ", "")
    return letters[:length]


if __name__ == "__main__":
    for language in LANGUAGES:
        rates = yes_rates(run_of([f"data.language={language}", *sys.argv[1:]]))
        n, m = np.unravel_index(rates.argmax(), rates.shape)
        worst = f"{100 * rates.max():.1f} at {LENGTHS[n]} × {LENGTHS[m]}"
        print(f"| {language} | {100 * rates.mean():.2f} | {worst} |", flush=True)
