"""A batch's fixed scores count exactly once, whatever the scorer does with them."""

import numpy as np
import pytest
import torch

import lclr_torch as lclr
from tests.oracles import all_matchings
from tests.samples import Sums, Windows, sum_rows, window_rows

SPACE, STRUCTURES = lclr.spaces.matching(2, 2), torch.from_numpy(all_matchings(2, 2)).double()
MATCHES = torch.tensor([2.0, 0.5, 0.25, 1.0], dtype=torch.float64)
SCORES = torch.cat([MATCHES, torch.zeros(4)])
FIXED = torch.tensor([-3, 0, 0, -torch.inf, 0, 0.5, 0, 0], dtype=torch.float64)
FEATURES = {"match": MATCHES[:, None]}
BATCH = lclr.collate(
    [lclr.Example(SPACE, FEATURES, fixed_scores=FIXED), lclr.Example(SPACE, FEATURES)]
)


def linear():
    scorer = lclr.LinearScorer({"match": 1}).double()
    scorer.load_state_dict({"u": torch.tensor([1.0, 0.0])})
    return scorer


SCORERS = {
    "flat": lambda batch: SCORES.repeat(2),
    "padded": lambda batch: {"match": MATCHES.view(2, 2).expand(2, 2, 2)},
    "adds them": lambda batch: SCORES.repeat(2) + batch.fixed_scores,
    "linear": linear(),
    "around a linear one": lambda batch: linear()(batch),
}


def top(scores, temperature=0):
    totals = torch.where(STRUCTURES > 0, scores, 0).sum(dim=1)
    return totals.logsumexp(0) if temperature else totals.max()


@pytest.mark.parametrize("temperature", [0, 1])
@pytest.mark.parametrize("name", SCORERS)
def test_they_count_once_for_any_scorer(name, temperature):
    best = lclr.LCLR(SCORERS[name], temperature=temperature)(BATCH)
    expected = torch.stack([top(SCORES + FIXED, temperature), top(SCORES, temperature)])
    torch.testing.assert_close(best.value, expected)
    assert best.h["match"].tolist() == [[[0, 1], [0, 0]], [[1, 0], [0, 1]]]
    assert BATCH.fixed_scores[:8].equal(FIXED)


@pytest.mark.parametrize("name", SCORERS)
def test_they_are_part_of_any_anchor(name):
    best = lclr.LCLR(linear(), anchor=SCORERS[name], anchor_weight=2)(BATCH)
    torch.testing.assert_close(best.value[0], top(3 * (SCORES + FIXED)) - top(2 * (SCORES + FIXED)))


@pytest.mark.parametrize("name", SCORERS)
def test_a_batchs_scores_hold_the_scorers_the_fixed_and_the_anchors(name):
    scores = lclr.LCLR(SCORERS[name], anchor=linear(), anchor_weight=2).part_scores(BATCH)
    expected = torch.cat([SCORES + FIXED, SCORES])
    torch.testing.assert_close(scores.flat(anchor=False), expected)
    torch.testing.assert_close(scores.flat(), 3 * expected)


def test_each_class_gets_them():
    both = torch.stack([MATCHES, -MATCHES]).view(2, 2, 2).expand(2, -1, -1, -1)
    value = lclr.LCLR(lambda batch: {"match": both})(BATCH).value
    assert value.tolist() == [[top(s + f) for s in (SCORES, -SCORES)] for f in (FIXED, 0)]


def test_whole_numbers_are_not_rounded():
    fixed = np.array([2**24, 2**24 + 1])
    examples = [
        lclr.Example(lclr.spaces.tagging(1, 2), fixed_scores=scores)
        for scores in (fixed, fixed[::-1], np.float32([0, 1]), None)
    ]
    best = lclr.LCLR(lambda batch: torch.zeros(8))(lclr.collate(examples))
    assert best.h["tag"][:3, 0].argmax(dim=1).tolist() == [1, 0, 1]


class Penalised(Windows):
    def example(self, x):
        example = super().example(x)
        example.fixed_scores = 100 * np.eye(6)[4]
        return example


def test_a_run_of_a_network_predicts_and_explains_with_them(scratch):
    rows = window_rows(20)
    run = lclr.train(["trainer.epochs=1"], task=Penalised(), data=rows)
    assert all(record["parts"] == {"start": [[4]]} for record in run.predict([x for x, _ in rows]))
    table = run.explain(rows[0][0]).table
    assert table.sum()["fixed penalty"] == 100
    assert list(table) == ["network", "fixed penalty", "bias"]


class Steered(Sums):
    def example(self, x):
        example = super().example(x)
        example.fixed_scores = -100 * np.eye(11)[6]  # of the total 0
        return example


@pytest.mark.parametrize("temperature", [0, 1])
def test_the_loss_on_answers_sees_them(temperature, scratch):
    rows = [(x, 0) for x, _ in sum_rows(20)]
    job = ["trainer.epochs=1", f"trainer.temperature={temperature}", "data.dev_size=4"]
    run = lclr.train([*job, "data.test_size=4"], task=Steered(), data=rows)
    assert run.metrics["objective"][0] / 12 == pytest.approx(100, abs=10)
