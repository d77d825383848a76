"""`model.anchor` and `trainer.temperature` in whole jobs."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.app.composition import composed
from lclr_torch.app.defaults import complete
from lclr_torch.learning.learners.alternating import Alternating
from lclr_torch.learning.scorers.anchor import Anchor
from tests.app.test_resume import SMALL, assert_same, killed
from tests.samples import (
    NAMES,
    TiedPeaks,
    TwoPeaks,
    Windows,
    sentence_rows,
    two_peaks_rows,
    window_rows,
)
from tests.training import problems

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
CHAIN = ["task=paraphrase", "task.graph=chain", "trainer.epochs=2"]
PAIRS = [row[:2] for row in sentence_rows(8)]


def scores(run, inputs):
    return [record["score"] for record in run.predict(inputs)]


@pytest.mark.parametrize("loss", problems.LOSSES)
@pytest.mark.parametrize("seed", range(3))
def test_the_anchored_convex_step_equals_cvxpy(loss, seed):
    rng = np.random.default_rng(seed)
    rows, model, fixed = problems.draw_rows(rng), problems.draw_model(rng), problems.draw_model(rng)
    model = lclr.LCLR(model.scorer, anchor=fixed.scorer, anchor_weight=0.7)
    priced = []
    for row in rows:
        anchor = 0.7 * row.x.scores(problems.weights(fixed))
        priced.append(replace(row, x=replace(row.x, constant=anchor - anchor.max())))
    start = problems.weights(model)
    least, best = problems.minimum(lambda u: problems.label_losses(priced, loss, u, start))
    learner = Alternating(C=1, epochs=1, tolerance=1e-12, min_drop=1e-5)
    [(objective, u)] = problems.rounds(learner, model, problems.batches_of(rows), loss)
    assert u == pytest.approx(best, abs=1e-4)
    assert objective == pytest.approx(problems.true_objective(priced, loss, 1, u))
    assert objective <= least * (1 + 1e-8)


@pytest.mark.parametrize("trainer", ["subgradient", "alternating", "shortcut", "indirect"])
def test_every_learner_is_held_by_the_anchor_and_reloads(trainer):
    rows, task = two_peaks_rows(60), TiedPeaks()
    task.heuristic = {"pick": {"value": -1.0}}  # the opposite of what the labels reward
    xs = [x for x, _ in rows]
    runs = [
        lclr.train([f"trainer={trainer}", f"model.anchor={weight}"], task=task, data=rows)
        for weight in (0, 1e5)
    ]
    heuristic = runs[0].two_stage(task.encode(xs)).flat
    assert [run.model(task.encode(xs)).flat.equal(heuristic) for run in runs] == [False, True]
    task.heuristic = {}
    assert lclr.load(runs[1].folder, task=task).predict(xs) == runs[1].predict(xs)


@pytest.mark.parametrize(
    "overrides",
    [
        "labels=yes_no",
        "labels=classes",
        "task.constraints=[{rule:roots_match,penalty:0.5}]",
        "model=transformer model.encoder=tiny",
    ],
)
def test_explanations_show_the_anchor_and_sum_to_the_score(overrides, encoder):
    shutil.copytree(encoder, "tiny")
    run = lclr.train([*CHAIN, *overrides.split(), "model.anchor=2"], data=sentence_rows(40))
    run = lclr.load(run.folder)
    free = run.explain(*PAIRS[0])
    assert free.score == pytest.approx(scores(run, PAIRS)[0], abs=1e-4)
    forced = run.explain(*PAIRS[0], force=[(0, 1), (1, 0)])
    assert forced.table.loc["(anchor)", "anchor"] < free.table.loc["(anchor)", "anchor"] <= 1e-6
    for shown in (free, forced):
        assert shown.table.to_numpy().sum() == pytest.approx(shown.score, abs=1e-4)
        assert "other terms" not in shown.table
        assert "(anchor)" in repr(shown)


def test_the_anchor_is_solved_once_for_each_training_example(monkeypatch):
    seen, forward = [], Anchor.forward

    def counted(self, batch, layer):
        seen.extend(name for name in batch.ids if batch.label is not None)
        return forward(self, batch, layer)

    monkeypatch.setattr(Anchor, "forward", counted)
    rows = two_peaks_rows(30)
    lclr.train(
        ["model.anchor=1"], task=TiedPeaks(), data={"train": rows, "dev": rows, "test": rows}
    )
    assert len(seen) == len(set(seen)) == 30


@pytest.mark.parametrize("overrides", ["model.anchor=2", "trainer.temperature=1"])
def test_rank_agrees_with_predict(overrides):
    run = lclr.train([overrides, "trainer.epochs=2"], data=NAMES)
    [[match]] = [record["matches"] for record in run.rank(["Kalo"], ["Кало"])]
    assert match["score"] == pytest.approx(scores(run, [("Kalo", "Кало")])[0], abs=1e-4)


@pytest.mark.parametrize(
    "overrides",
    ["model.anchor=2 task.mined=3", "trainer.temperature=1 trainer.final_temperature=0"],
)
def test_a_resumed_run_ends_as_an_unbroken_one(overrides):
    job = [*SMALL, *overrides.split()]
    killed([*job, "checkpoint_seconds=0", "hydra.run.dir=run"], 27)
    assert_same(lclr.train(["resume=run"]), lclr.train(job))


@pytest.mark.parametrize("key", ["model.anchor=1", "trainer.temperature=1", "task.sounds=false"])
def test_an_earlier_checkpoint_cannot_go_on_with_a_new_setting(key):
    shutil.copytree(Path(__file__).parents[1] / "saved/format_1/unfinished_subgradient", "run")
    with pytest.raises(lclr.LCLRError, match=f"was started with {key.partition('=')[0]}="):
        lclr.train(["resume=run", key], data=NAMES[:12])


@pytest.mark.parametrize(
    ("task", "overrides", "expected"),
    [
        (TwoPeaks, "", {0}),
        (TwoPeaks, "trainer.temperature=2", {2}),
        (TwoPeaks, "trainer.temperature=2 trainer.final_temperature=0", {2, 1, 0}),
        (Windows, "", {1}),
        (Windows, "trainer.temperature=0", {0}),
    ],
)
def test_the_temperatures_that_training_uses(task, overrides, expected, monkeypatch):
    seen, forward = [], lclr.LCLR.forward

    def recorded(self, batch):
        if torch.is_grad_enabled():
            seen.append(self.current_temperature())
        return forward(self, batch)

    monkeypatch.setattr(lclr.LCLR, "forward", recorded)
    rows = window_rows(30) if task is Windows else two_peaks_rows(30)
    lclr.train([*overrides.split(), "trainer.epochs=3"], task=task(), data=rows)
    assert set(seen) == expected
    assert seen == sorted(seen, reverse=True)


@pytest.mark.parametrize("task", [TwoPeaks, Windows])
def test_the_bias_is_fitted_again_for_the_argmax(task):
    """At this temperature the sum exceeds the maximum by about 9, so every answer would be no."""
    rows = window_rows(400) if task is Windows else two_peaks_rows(400)
    job = ["trainer.temperature=5", "trainer.C=100", "loss=logistic", "trainer.optimizer.lr=0.05"]
    run = lclr.train(job, task=task(), data=rows)
    assert run.metrics["test"]["accuracy"] > 0.85
    loaded, x = lclr.load(run.folder, allow=[task]), rows[0][0]
    assert loaded.predict([x]) == run.predict([x])
    assert "other terms" not in loaded.explain(x).table


class LazyWindows(Windows):
    def __init__(self):
        super().__init__()
        self.space = self.space.lazily(lambda h: [])


def test_spaces_with_no_distribution_train_through_the_argmax_or_are_refused():
    rows = window_rows(20)
    assert "argmax_bias" not in dict(
        lclr.train(["trainer.epochs=1"], task=LazyWindows(), data=rows).model.named_buffers()
    )
    with pytest.raises(lclr.LCLRError, match=r"temperature must be 0 here: example \(row"):
        lclr.train(["trainer.temperature=1"], task=LazyWindows(), data=rows)
    with pytest.raises(lclr.LCLRError, match="temperature must be 0 here"):
        lclr.train([*CHAIN, "trainer.temperature=1"], data=sentence_rows(20))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model.anchor=-1", "model.anchor must be"),
        ("model.anchor=1", "needs a heuristic"),
        ("trainer.final_temperature=-1", "final_temperature must be"),
        ("trainer.temperature=hot", "trainer.temperature: "),
    ],
)
def test_a_wrong_setting_is_named(overrides, message):
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.train([overrides], task=TwoPeaks(), data=two_peaks_rows(20))


def test_the_baseline_warns_of_both_keys(caplog):
    job = ["trainer=two_stage", "model.anchor=3", "trainer.temperature=1"]
    lclr.train(job, task=TiedPeaks(), data=two_peaks_rows(20))
    for key in ("model.anchor", "trainer.temperature"):
        assert f"{key} is not used by trainer=two_stage" in caplog.text


@pytest.mark.parametrize(
    ("overrides", "anchor", "lr"),
    [
        ("task=rte", 100, 0.002),
        ("task=rte model.anchor=0", 0, 0.02),
        ("task=rte tuned.lr=0.5", 100, 0.5),
        ("task=rte experiment=paper_tasks", 0, 0.02),
        ("task=rte trainer=indirect", 0, 0.02),
        ("task=rte alignments=msr_rte2", 0, 0.1),
        ("task=rte alignments=msr_rte2 trainer.gold_weight=0", 100, 0.002),
        ("task=rte alignments=files alignments.test=gold.txt", 100, 0.002),
    ],
)
def test_the_defaults_that_go_with_the_anchor(overrides, anchor, lr):
    config = composed(overrides.split())
    complete(config, TwoPeaks())
    assert (config.model.anchor, config.tuned.lr) == (anchor, lr)


class Warm(lclr.extend.FeatureSpec):
    def around(self, scorer, task, layer):
        return lclr.LCLR(scorer, layer, temperature=5)


def test_a_model_with_a_temperature_of_its_own_predicts_as_it_was_trained():
    rows, job = two_peaks_rows(30), [f"+model._target_={__name__}.Warm", "trainer.epochs=1"]
    run = lclr.train(job, task=TwoPeaks(), data=rows)
    [record] = lclr.load(run.folder, allow=[TwoPeaks, Warm]).predict([rows[0][0]])
    trained = run.model.train()(run.task.encode([rows[0][0]])).value
    assert record["score"] == pytest.approx(trained.item(), abs=1e-5)
