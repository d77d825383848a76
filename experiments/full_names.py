"""The figures of full names in docs/names.md. The model is trained on single words.

python -m experiments.full_names test [OVERRIDE ...]   three draws of test names
python -m experiments.full_names tune                  the levels of the costs, on dev names
"""

import sys
from functools import cache
from time import process_time

import numpy as np

from experiments.jobs import run_of, spread
from lclr_torch.data.downloads import corpus_file
from lclr_torch.data.wikidata import _SHA256, _URL, wikidata
from lclr_torch.runs.run import predictor_of
from lclr_torch.tasks.transliteration.full_names import LEVELS
from lclr_torch.text.folding import folded

QUERIES, LIST, WORDS, UNMATCHED = 300, 5000, 3000, 1500
SHARE = 0.02  # of the queries that have a match, for the precision
FORMS = {
    "whole": "{0} {1} {2}",
    "surname first": "{2}, {0} {1}",
    "no middle name": "{0} {2}",
    "middle initial": "{0} {1[0]}. {2}",
    "two initials": "{0[0]}. {1[0]}. {2}",
    "two initials, no dots": "{0[0]}{1[0]} {2}",
    "title": "Dr. {0} {1} {2}",
    "joined": "{0}{1} {2}",
}
GRID = {
    "extra": [0.3, 0.4, 0.5, 0.6, 0.7],
    "unmatched": [-0.4, -0.2, 0, 0.2],
    "initial": [0.6, 0.7, 0.8, 0.9],
    "per_tenfold_rarer": [0.1, 0.2, 0.3, 0.5],
}


@cache
def names(half: int) -> list[tuple[str, str]]:
    """Dev names are the even lines, and test names the odd ones."""
    path = corpus_file("wikidata/wd_hebrew", url=_URL + "wd_hebrew", sha256=_SHA256["wd_hebrew"])
    return [tuple(line.split("\t")) for line in path.read_text("utf-8").splitlines()[half::2]]


class Draw:
    """Queries, a list that has their matches, and a model that has seen none of their words."""

    def __init__(self, half: int, seed: int, overrides: list[str]) -> None:
        pairs = list({b: (a, b) for a, b in names(half)}.values())
        pairs = [pairs[k] for k in np.random.default_rng(seed).permutation(len(pairs))]
        three = [
            pair
            for pair in pairs
            if all(len(name.split()) == 3 == len(folded(name).split()) for name in pair)
            and min(map(len, folded(pair[0]).split())) > 1
        ]
        self.asked, self.unmatched = three[:QUERIES], three[QUERIES:][: UNMATCHED // 3]
        taken = {*self.asked, *self.unmatched}
        others = [pair for pair in pairs if pair not in taken]
        self.listed = [*self.asked, *others][:LIST]
        self.strangers = others[-UNMATCHED:]
        seen = {word for pair in self.asked for name in pair for word in folded(name).split()}
        words = [row.x for row in wikidata("he").train if seen.isdisjoint(map(folded, row.x))]
        data = {"train": words[:WORDS], "dev": words[WORDS:][:300], "test": words[-10:]}
        self.run = run_of([*overrides, "trainer.epochs=4", f"seed={seed}"], data)

    def best(self, queries: list[str], first: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Each query's best score, and whether it is that of its own place on the list alone."""
        score, listed = predictor_of(self.run).score, [b for _, b in self.listed]
        scores = np.array(list(self.run.task.score_rows(queries, listed, score)))
        top = scores.max(axis=1)
        return top, (scores[:, first:].diagonal() == top) & ((scores == top[:, None]).sum(1) == 1)

    def figures(self, form: str) -> tuple[float, float, float]:
        """Accuracy; precision at a score of 0; and recall at a precision of 90%."""
        if form in FORMS:
            queries = [FORMS[form].format(*a.split()) for a, _ in (*self.asked, *self.unmatched)]
            top, right = self.best(queries[:QUERIES])
            alarms, _ = self.best(queries[QUERIES:])
        else:
            top, right = self.best([a for a, _ in self.listed[QUERIES:][:QUERIES]], QUERIES)
            alarms, _ = self.best([a for a, _ in self.strangers])

        def precision(threshold: float) -> float:
            claims = SHARE * np.mean(top >= threshold) + (1 - SHARE) * np.mean(alarms >= threshold)
            return SHARE * np.mean(right & (top >= threshold)) / max(claims, 1e-12)

        recall = max((np.mean(right & (top >= t)) for t in top if precision(t) >= 0.9), default=0)
        return right.mean(), precision(0), recall


def test(overrides: list[str]) -> None:
    draws = [Draw(1, seed, overrides) for seed in range(3)]
    for form in [*FORMS, "as in Wikidata"]:
        began = process_time()
        cells = map(spread, zip(*(draw.figures(form) for draw in draws), strict=True))
        print(f"| {form} | {' | '.join(cells)} | {process_time() - began:.0f} s", flush=True)


def tune(overrides: list[str]) -> None:
    draw, forms = Draw(0, 0, overrides), ["no middle name", "two initials", "as in Wikidata"]
    for level, values in GRID.items():
        usual = LEVELS[level]
        for LEVELS[level] in values:
            cells = (" / ".join(f"{100 * x:.1f}" for x in draw.figures(form)) for form in forms)
            print(f"{level}={LEVELS[level]}", *cells, sep=" | ", flush=True)
        LEVELS[level] = usual


if __name__ == "__main__":
    {"test": test, "tune": tune}[sys.argv[1]](sys.argv[2:])
