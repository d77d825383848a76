"""The figures of full names in docs/results/names.md. The model is trained on single words.

python -m experiments.full_names test [OVERRIDE ...]   three draws of test names
python -m experiments.full_names verdicts              how often each form gets a yes, on those
python -m experiments.full_names tune                  the levels of the costs, on dev names
"""

import sys
from functools import cache
from time import process_time

import numpy as np

from experiments.jobs import run_of, spread
from lclr_torch.data.downloads import corpus_file
from lclr_torch.pairs.corpora.wikidata import _SHA256, _URL, wikidata
from lclr_torch.pairs.names.full_names import LEVELS
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.folding import folded

QUERIES, LIST, WORDS, UNMATCHED = 300, 5000, 3000, 1500
SHARE = 0.02  # of the queries that have a match, for the precision
FORMS = {
    "whole": "{0} {1} {2}",
    "no middle name": "{0} {2}",
    "middle initial": "{0} {1[0]}. {2}",
    "two initials": "{0[0]}. {1[0]}. {2}",
    "two initials, no dots": "{0[0]}{1[0]} {2}",
    "title": "Dr. {0} {1} {2}",
    "joined": "{0}{1} {2}",
}
TUNED_FORMS = ["whole", "no middle name", "middle initial", "two initials", "two initials, no dots"]
AS_GIVEN = "as in Wikidata"
SHORTLIST = 8
GRID = {
    "extra": [0.3, 0.45, 0.55],
    "unmatched": [-0.3, 0, 0.3],
    "initial": [0.85, 0.9, 0.95, 1],
    "per_tenfold_rarer": [0.05, 0.1, 0.2, 0.3],
    "run_together": [0, -0.1, -0.2],
}
VERDICT_GRID = {"floor": [0.3, 0.4, 0.5, 0.6], "least_chance": [0.03, 0.05, 0.08]}


@cache
def names(half: int) -> list[tuple[str, str]]:
    """Dev names are the even lines, and test names the odd ones."""
    path = corpus_file("wikidata/wd_hebrew", url=_URL + "wd_hebrew", sha256=_SHA256["wd_hebrew"])
    return [tuple(line.split("\t")) for line in path.read_text("utf-8").splitlines()[half::2]]


class Draw:
    """Queries, a list that has their matches, and a model that has seen none of their words."""

    def __init__(self, half: int, seed: int, overrides: list[str], count: int = QUERIES) -> None:
        pairs = list({b: (a, b) for a, b in names(half)}.values())
        pairs = [pairs[k] for k in np.random.default_rng(seed).permutation(len(pairs))]
        three = [
            pair
            for pair in pairs
            if all(len(name.split()) == 3 == len(folded(name).split()) for name in pair)
            and all(word.istitle() and word.isalpha() and word[1:] for word in pair[0].split())
        ]
        self.asked, self.unmatched = three[:count], three[count:][: UNMATCHED // 3]
        taken = {*self.asked, *self.unmatched}
        others = [pair for pair in pairs if pair not in taken]
        self.listed = [*self.asked, *others][:LIST]
        self.strangers = others[-UNMATCHED:]
        seen = {word for pair in self.asked for name in pair for word in folded(name).split()}
        words = [row.x for row in wikidata("he").train if seen.isdisjoint(map(folded, row.x))]
        data = {"train": words[:WORDS], "dev": words[WORDS:][:300], "test": words[-10:]}
        self.run = run_of([*overrides, f"seed={seed}"], data)

    def best(self, queries: list[str], first: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Each query's best score, and whether it is that of its own place on the list alone."""
        score, listed = self.run.predictor, [b for _, b in self.listed]
        scores = np.array(list(score.score_rows(queries, listed)))
        top = scores.max(axis=1)
        return top, (scores[:, first:].diagonal() == top) & ((scores == top[:, None]).sum(1) == 1)

    def figures(self, form: str) -> tuple[float, ...]:
        """Accuracy; and at a threshold of 0, recall, the rate of false alarms and precision."""
        if form in FORMS:
            queries = [FORMS[form].format(*a.split()) for a, _ in (*self.asked, *self.unmatched)]
            top, right = self.best(queries[:QUERIES])
            alarms, _ = self.best(queries[QUERIES:])
        else:
            top, right = self.best([a for a, _ in self.listed[QUERIES:][:QUERIES]], QUERIES)
            alarms, _ = self.best([a for a, _ in self.strangers])

        recall, false_alarms = np.mean(right & (top >= 0)), np.mean(alarms >= 0)
        claims = SHARE * np.mean(top >= 0) + (1 - SHARE) * false_alarms
        return right.mean(), recall, false_alarms, SHARE * recall / max(claims, 1e-12)

    def yes_rates(self, form: str) -> list[float]:
        """With the true name; with another's first name; and with another's surname."""
        queries = [FORMS[form].format(*a.split()) for a, _ in self.asked]
        names = [b.split() for _, b in self.asked]
        mixed = [
            (own, [other[0], *own[1:]], [*own[:2], other[2]])
            for own, other in zip(names, [*names[1:], names[0]], strict=True)
        ]
        score = self.run.predictor
        return [
            np.mean(score(list(map(Pair, queries, map(" ".join, side)))) >= 0)
            for side in zip(*mixed, strict=True)
        ]


def verdicts(overrides: list[str]) -> None:
    draws = [Draw(1, seed, overrides) for seed in range(3)]
    for form in FORMS:
        rates = zip(*(draw.yes_rates(form) for draw in draws), strict=True)
        print(form, *map(spread, rates), sep=" | ", flush=True)


def test(overrides: list[str]) -> None:
    """Without `match_words`, the words take their best order, and none is left out."""
    draws = [Draw(1, seed, overrides) for seed in range(3)]
    for matches, forms in (True, [*FORMS, AS_GIVEN]), (False, [*TUNED_FORMS[:4], AS_GIVEN]):
        for draw in draws:
            draw.run.task.match_words = matches
        for form in forms:
            began = process_time()
            cells = map(spread, zip(*(draw.figures(form) for draw in draws), strict=True))
            print(matches, form, *cells, f"{process_time() - began:.0f} s", sep=" | ", flush=True)


def tune(overrides: list[str]) -> None:
    """One level at a time, for the mean accuracy among each query's nearest candidates."""
    draw = Draw(0, 0, overrides, count=3 * QUERIES)
    task, score, listed = draw.run.task, draw.run.predictor, [b for _, b in draw.listed]
    known, shortlists = {}, {}

    def of_words(pairs: list[Pair]) -> np.ndarray:
        new = [x for x in pairs if x not in known]
        known.update(zip(new, score.as_written.words(new), strict=True))
        return np.array([known[x] for x in pairs])

    for form in TUNED_FORMS:
        queries = [folded(FORMS[form].format(*a.split())) for a, _ in draw.asked]
        for k, (query, f) in enumerate(
            zip(queries, score.score_rows(queries, listed), strict=True)
        ):
            rivals = [j for j in np.argsort(-f)[:SHORTLIST] if j != k and f[j] > f[k] - 1.5]
            shortlists[form, k] = [Pair(query, folded(listed[j])) for j in (k, *rivals)]

    def accuracies(levels: dict[str, float]) -> list[float]:
        LEVELS.update(levels)
        pairs = [x for own in shortlists.values() if own[1:] for x in own]
        parted = task.full_names.decompositions(pairs, of_words)
        f = {x: own.score for x, own in zip(pairs, parted, strict=True)}
        right = [all(f[own[0]] > f[x] for x in own[1:]) for own in shortlists.values()]
        return np.reshape(right, (len(TUNED_FORMS), -1)).mean(axis=1).round(3).tolist()

    for level, values in GRID.items():
        found = {value: accuracies({level: value}) for value in values}
        LEVELS[level] = max(found, key=lambda value: sum(found[value]))
        print(level, found, flush=True)
    print(LEVELS)
    # These two trade true names against wrong ones, so the figures are shown and none is picked.
    for level, values in VERDICT_GRID.items():
        chosen = LEVELS[level]
        for LEVELS[level] in values:
            rates = np.mean([draw.yes_rates(form) for form in TUNED_FORMS], axis=0)
            print(level, LEVELS[level], rates.round(3), flush=True)
        LEVELS[level] = chosen


if __name__ == "__main__":
    {"test": test, "verdicts": verdicts, "tune": tune}[sys.argv[1]](sys.argv[2:])
