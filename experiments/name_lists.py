"""The figures of docs/results/names.md, from a run of `lclr train experiment=wikidata_whole`.

python -m experiments.name_lists {baseline,speed,calibration} RUN
"""

import json
import sys
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import yaml
from anyascii import anyascii
from rapidfuzz import distance, process

import lclr_torch as lclr
from experiments.jobs import SEEDS, splits_of, spread
from lclr_torch.data.splits import Splits
from lclr_torch.pairs.corpora.wikidata import wikidata
from lclr_torch.pairs.inference import in_tiles
from lclr_torch.pairs.text.folding import folded
from lclr_torch.reporting.metrics import gold_rank, ranking_metrics
from lclr_torch.runs.run import Run

DISTANCES = "Levenshtein", "Indel", "JaroWinkler"
QUERIES, LISTED, MATCHED = 7000, 1000, 120
COMPARED = 64


def answers_of(rows) -> dict[str, set[str]]:
    answers: dict[str, set[str]] = {}
    for row in rows:
        answers.setdefault(folded(row.x.a), set()).add(folded(row.x.b))
    return answers


def romanised_ranking(rows, name: str) -> dict[str, float]:
    answers = answers_of(rows)
    number = {b: k for k, b in enumerate(sorted(set().union(*answers.values())))}
    sides = ([anyascii(text).lower() for text in side] for side in (answers, number))
    scores = process.cdist(*sides, scorer=getattr(distance, name).normalized_similarity)
    golds = ([number[b] for b in own] for own in answers.values())
    return ranking_metrics(map(gold_rank, scores, golds))


def baseline(run: Run, splits: Splits) -> None:
    best = max(DISTANCES, key=lambda name: romanised_ranking(splits.dev, name)["mrr"])
    figures = {best: romanised_ranking(splits.test, best)}
    figures |= {"two-stage": run.metrics["two_stage"], "LCLR": run.metrics["test"]}
    for name, own in figures.items():
        print(f"{name}: {100 * own['accuracy']:.1f} / {100 * own['mrr']:.1f}")


def speed(run: Run, splits: Splits) -> None:
    queries, candidates = [r.x.a for r in splits.test], sorted({r.x.b for r in splits.test})
    run.rank(queries[:1], candidates[:1])  # compiles
    for workers in (1, 2):
        run.model.layer = lclr.ILPLayer(workers=workers)
        began = perf_counter()
        run.rank(queries, candidates)
        rate = len(queries) * len(candidates) / (perf_counter() - began) / 1e6
        print(f"{len(queries)} × {len(candidates)}, {workers} workers: {rate:.1f} million pairs/s")
    # What the ranking kernel saves: the same scores by building features and calling the layer.
    run.model.layer, some, seconds = lclr.ILPLayer(), queries[:COMPARED], []
    for score_rows in (run.predictor.score_rows, partial(in_tiles, run.predictor)):
        began = perf_counter()
        list(score_rows(some, candidates))
        seconds.append(perf_counter() - began)
    print(f"{len(some)} queries: the kernel is {seconds[1] / seconds[0]:.0f}× as fast as the layer")


def calibration(run: Run, language: str) -> None:
    """Calibrate on names of the dev file, and count the alarms on names of the test file."""
    corpus, run.folder = wikidata(language), None  # and so save no threshold

    def job(rows, rng):
        answers = answers_of(rows)
        asked = {a: answers[a] for a in rng.choice(sorted(answers), QUERIES, replace=False)}
        wanted = set().union(*asked.values())
        strangers = sorted({folded(row.x.b) for row in corpus.train} - wanted)
        found = rng.choice(sorted(wanted), MATCHED, replace=False).tolist()
        return asked, found + rng.choice(strangers, LISTED - MATCHED, replace=False).tolist()

    def outcome(asked, listed, threshold):
        ranked = run.rank(list(asked), listed, top=1, threshold=threshold)
        right = [m["candidate"] in asked[r["query"]] for r in ranked for m in r["matches"]]
        return np.mean(right), sum(right) / sum(
            not own.isdisjoint(listed) for own in asked.values()
        )

    for aim in (None, 0.5, 0.7, 0.8):
        figures = []
        for rng in map(np.random.default_rng, SEEDS):
            (asked, listed), fresh = job(corpus.dev, rng), job(corpus.test, rng)
            pairs = [(str(a), b) for a, own in asked.items() for b in own]
            found = run.calibrate(pairs, aim, candidates=listed) if aim else {}
            figures.append(
                [found.get("precision_error", 0), *outcome(*fresh, found.get("threshold", 0))]
            )
        print(f"| {aim} | {' | '.join(map(spread, np.transpose(figures)))} |", flush=True)


def main(what: str, folder: str) -> None:
    run = lclr.load(folder)
    if what == "calibration":
        calibration(
            run, yaml.safe_load(Path(folder, "config.yaml").read_bytes())["data"]["language"]
        )
    else:
        overrides = json.loads(Path(folder, "overrides.json").read_bytes())
        {"baseline": baseline, "speed": speed}[what](run, splits_of(overrides, run.task))


if __name__ == "__main__":
    main(*sys.argv[1:])
