"""The jobs whose folders are kept here, by the name of the folder."""

from itertools import pairwise
from typing import NamedTuple

import lclr_torch as lclr
from tests.samples import (
    CHINESE,
    NAMES,
    People,
    Sums,
    TiedPeaks,
    TunedPeople,
    TwoPeaks,
    Windows,
    people_records,
    sentence_rows,
    sum_rows,
    two_peaks_rows,
    window_records,
    window_rows,
)

NAME_PAIRS, SENTENCES, PEAKS = NAMES[:12], sentence_rows(12), two_peaks_rows(12)
FULL_NAMES = [(f"{a} K. {c}", f"{d} Кало {b}") for (a, b), (c, d) in pairwise(NAMES[:5])] + NAMES[
    :8
]
MORE_PEAKS = two_peaks_rows(40)
CLASSED = [(a, b, ("same", "swapped", "other")[k % 3]) for k, (a, b, _) in enumerate(SENTENCES)]
GRADED = [(x, x.max()) for x, _ in MORE_PEAKS]
WINDOWS = window_rows(12, "classes")
CHAIN = "task=paraphrase task.graph=chain"
TRANSFORMER = f"{CHAIN} model=transformer model.encoder=tiny"
CLASSIFIER = f"{CHAIN} model=classifier model.encoder=tiny"
PEOPLE = "data.fields={gold:people}"
EVERY_STEP, EVERY_ROUND = "checkpoint_seconds=0", "trainer.min_drop=1e-9"


class Job(NamedTuple):
    overrides: str
    rows: list
    task: type | None = None
    checkpoints: int = 0  # if the job is unfinished, how many it wrote before it was killed

    def train(self, *overrides):
        return lclr.train(list(overrides), task=self.task and self.task(), data=self.rows)


JOBS = {
    "linear": Job("loss=logistic", NAME_PAIRS),
    "two_stage": Job("trainer=two_stage", NAME_PAIRS),
    "sum": Job("model=sum", NAME_PAIRS),
    "soft_rule": Job(f"{CHAIN} task.constraints=[{{rule:roots_match,penalty:learned}}]", SENTENCES),
    "transformer": Job(TRANSFORMER, SENTENCES),
    "classifier": Job(CLASSIFIER, SENTENCES),
    "own_task": Job("", PEAKS, TwoPeaks),
    "tied_two_stage": Job("trainer=two_stage", MORE_PEAKS, TiedPeaks),
    "alternating": Job("trainer=alternating", MORE_PEAKS, TiedPeaks),
    "shortcut": Job("trainer=shortcut", MORE_PEAKS, TiedPeaks),
    "indirect": Job("trainer=indirect", MORE_PEAKS, TiedPeaks),
    "classes": Job(f"{CHAIN} labels=classes", CLASSED),
    "graded": Job("labels=graded", GRADED, TiedPeaks),
    "own_network": Job("labels=classes", WINDOWS, Windows),
    "anchored": Job(f"{CHAIN} model.anchor=2", SENTENCES),
    "anchored_transformer": Job(f"{TRANSFORMER} model.anchor=2", SENTENCES),
    "without_sounds": Job("task.sounds=false trainer.temperature=1", NAME_PAIRS),
    "through_the_sum": Job("trainer.temperature=1", window_rows(20), Windows),
    "answers": Job("", sum_rows(12), Sums),
    "segments": Job("loss=ranking task.negatives=5", CHINESE[:12]),
    "full_names": Job("task.negatives=3", FULL_NAMES),
    "word_alignment": Job("task=word_alignment task.encoder=tiny", SENTENCES),
    "gold": Job("", window_records(20, 10), Windows),
    "no_labels": Job("labels=none", window_records(12), Windows),
    "frozen_encoder": Job(PEOPLE, people_records(12), People),
    "tuned_encoder": Job(PEOPLE, people_records(12), TunedPeople),
    "rte": Job("task=rte task.graph=chain", SENTENCES),
    "unfinished_rte": Job(f"task=rte task.graph=chain {EVERY_STEP}", SENTENCES, None, 12),
    "unfinished_gold": Job(EVERY_STEP, window_records(20, 10), Windows, 20),
    "unfinished_tuned_encoder": Job(f"{PEOPLE} {EVERY_STEP}", people_records(12), TunedPeople, 12),
    "unfinished_segments": Job(
        f"loss=ranking task.negatives=5 {EVERY_STEP}", CHINESE[:12], None, 10
    ),
    "unfinished_answers": Job(f"trainer.final_temperature=0 {EVERY_STEP}", sum_rows(12), Sums, 12),
    "unfinished_anchored": Job("model.anchor=2 trainer.temperature=1", MORE_PEAKS, TiedPeaks, 1),
    "unfinished_own_network": Job(f"labels=classes {EVERY_STEP}", WINDOWS, Windows, 16),
    "unfinished_subgradient": Job("trainer=subgradient", NAME_PAIRS, None, 1),
    "unfinished_alternating": Job("trainer=alternating", NAME_PAIRS, None, 1),
    "unfinished_shortcut": Job("trainer=shortcut task.negatives=3", NAME_PAIRS, None, 1),
    "unfinished_converged": Job("trainer=shortcut loss=logistic", MORE_PEAKS, TiedPeaks, 1),
    "unfinished_indirect": Job(f"trainer=indirect {EVERY_ROUND}", MORE_PEAKS, TiedPeaks, 1),
    "unfinished_own_task": Job(f"trainer/schedule=warm_up {EVERY_STEP}", PEAKS, TwoPeaks, 12),
    "unfinished_mined": Job(f"task.negatives=3 task.mined=2 {EVERY_STEP}", NAME_PAIRS, None, 20),
    "unfinished_sum": Job(f"model=sum {EVERY_STEP}", NAME_PAIRS, None, 20),
    "unfinished_transformer": Job(f"{TRANSFORMER} {EVERY_STEP}", SENTENCES, None, 12),
    "unfinished_classifier": Job(f"{CLASSIFIER} {EVERY_STEP}", SENTENCES, None, 12),
}
