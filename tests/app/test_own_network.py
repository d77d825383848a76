"""A task with a scorer of its own, on inputs that are no features."""

import json
import re
import signal
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import lclr_torch as lclr
from lclr_torch.app.cli import main
from tests.app.test_resume import assert_same, killed
from tests.samples import GPU, TiedPeaks, Windows, window_rows

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
ROWS = window_rows(400)
XS = [x for x, _ in ROWS[:5]]
JOB = ["trainer.epochs=20", "trainer.batch_size=64", "trainer.optimizer.lr=0.03"]
JOB += ["data.test_size=80"]
SHORT = ["trainer.epochs=2", "data.train_size=40"]


def scores(run):
    return [record["score"] for record in run.predict(XS)]


@pytest.mark.parametrize(
    "overrides",
    [
        "device=cpu",
        "precision=bfloat16",
        pytest.param("device=cuda", marks=GPU),
        pytest.param("device=cuda precision=bfloat16", marks=GPU),
    ],
)
def test_it_learns_reloads_and_explains(overrides):
    run = lclr.train([*JOB, *overrides.split()], task=Windows(), data=ROWS)
    assert run.metrics["test"]["accuracy"] > 0.85
    assert run.two_stage is None
    assert type(run.model.scorer).__name__ == "WindowScorer"
    loaded = lclr.load(run.folder, allow=[Windows])
    assert scores(loaded) == pytest.approx(scores(run), abs=0.2 if "bfl" in overrides else 1e-4)
    first, second = loaded.k_best(XS[0], k=2)
    assert first.score == pytest.approx(scores(loaded)[0], abs=1e-5)
    assert first.score > second.score
    for explanation in (first, second):
        assert explanation.table.to_numpy().sum() == pytest.approx(explanation.score, abs=1e-5)
        assert list(explanation.table) == ["network", "bias"]


@pytest.mark.parametrize("seed", [1, 3, 6, 10, 11])
def test_no_seed_stalls(seed):
    run = lclr.train([*JOB, f"seed={seed}"], task=Windows(), data=ROWS)
    assert run.metrics["test"]["accuracy"] > 0.9


def test_four_starts_are_tried_and_the_sum_starts_centred(caplog):
    caplog.set_level("INFO")
    run = lclr.train([*SHORT, "trainer.optimizer.lr=1e-12"], task=Windows(), data=ROWS)
    losses = list(map(float, re.search(r"the losses (.*), and", caplog.text)[1].split(",")))
    assert len(set(losses)) == 4
    with torch.no_grad():
        values = run.model.train()(run.task.encode([x for x, _ in ROWS])).value
    assert abs(values.mean()) < 0.3  # the sum alone would be about log 6


def test_log_probabilities_are_not_lifted():
    class Probabilities(Windows):
        def build_scorer(self):
            return Giving(lambda s: s - 5)

    assert lclr.train(SHORT, task=Probabilities(), data=ROWS).model.sum_bias == 0


@pytest.mark.parametrize(
    ("labels", "metric", "least"), [("classes", "accuracy", 0.85), ("graded", "pearson", 0.9)]
)
def test_it_learns_other_labels(labels, metric, least):
    rows = window_rows(400, labels)
    run = lclr.train([*JOB, f"labels={labels}"], task=Windows(), data=rows)
    assert run.metrics["test"][metric] > least
    assert lclr.load(run.folder, allow=[Windows]).predict(XS) == run.predict(XS)
    explanation = run.explain(XS[0])
    assert explanation.prediction == pytest.approx(run.predict(XS[:1])[0]["prediction"])
    assert explanation.table.to_numpy().sum() == pytest.approx(explanation.score, abs=1e-5)


def test_the_folder_names_the_model_and_tensorboard_has_its_weights():
    run = lclr.train(SHORT, task=Windows(), data=ROWS)
    assert "name: network" in (run.folder / "config.yaml").read_text()
    tags = EventAccumulator(str(run.folder)).Reload().Tags()
    assert "weights/network.0.weight" in tags["histograms"]
    assert "dev/accuracy" in tags["scalars"]


def test_it_resumes_with_the_same_dropout_and_batch_statistics():
    killed([*SHORT, "checkpoint_seconds=0", "hydra.run.dir=run"], 25, task=Windows(), data=ROWS)
    resumed = lclr.train(["resume=run"], task=Windows(), data=ROWS)
    assert_same(resumed, lclr.train(SHORT, task=Windows(), data=ROWS))


@pytest.mark.parametrize("moment", ["forward", "backward", "update"])
def test_ctrl_c_at_any_moment_of_a_step_changes_nothing(moment, monkeypatch, scratch):
    owner, name = {
        "forward": (lclr.ILPLayer, "forward"),  # after the batch statistics have moved
        "backward": (torch.Tensor, "backward"),
        "update": (torch.optim.Adam, "step"),
    }[moment]
    original, calls = getattr(owner, name), []

    def interrupted(*arguments, **options):
        result = original(*arguments, **options)
        calls.append(1)
        if len(calls) == 27:
            signal.raise_signal(signal.SIGINT)
        return result

    job = [*SHORT, "trainer.starts=1"]  # nothing is saved until a start is chosen
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, interrupted)
        with pytest.raises(KeyboardInterrupt):
            lclr.train([*job, "hydra.run.dir=run"], task=Windows(), data=ROWS)
    signal.signal(signal.SIGINT, before)
    assert (scratch / "run/checkpoint.safetensors").exists()
    resumed = lclr.train(["resume=run"], task=Windows(), data=ROWS)
    assert_same(resumed, lclr.train(job, task=Windows(), data=ROWS))


def test_the_commands_take_x_as_json(scratch, capsys):
    run = lclr.train(SHORT, task=Windows(), data=ROWS)
    (scratch / "x.jsonl").write_text("\n".join(json.dumps({"x": x}) for x in XS))
    saved = [str(run.folder), "--allow", "tests.samples.Windows"]
    capsys.readouterr()
    assert main(["predict", *saved, "x.jsonl"]) == 0
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == run.predict(XS)
    assert main(["explain", *saved, json.dumps(XS[0]), "--force", "start", "@3"]) == 0
    assert "start[3]" in capsys.readouterr().out


class Point(NamedTuple):
    position: torch.Tensor
    name: str


@dataclass(frozen=True)
class Scene:
    points: list
    by_name: dict


def test_tensors_anywhere_in_the_inputs_follow_the_batch():
    array, one = np.zeros(1), torch.zeros(1)
    scene = Scene([Point(one, "a"), array], {(0, 1): (one, None)})
    batch = lclr.collate([lclr.Example(Windows().space, inputs=scene)])
    [moved] = batch.to("meta").inputs
    assert moved.points[0].position.is_meta
    assert moved.by_name[0, 1][0].is_meta
    assert (moved.points[0].name, moved.points[1]) == ("a", array)
    assert batch.inputs == batch.inputs == [scene]
    assert scene.points[0].position is one


def test_inputs_that_json_cannot_hold_are_trained_on():
    class Wrapped(Windows):
        def example(self, x):
            return super().example(x.by_name[0, 1])

    rows = [(Scene([], {(0, 1): x}), label) for x, label in ROWS]
    assert lclr.train(SHORT, task=Wrapped(), data=rows).metrics["best_epoch"] > 0


def test_a_task_with_features_too_can_choose_either_model():
    class Both(TiedPeaks):
        def build_scorer(self):
            return lclr.LinearScorer({"pick": 2})

    rows = [(x[:5], label) for x, label in ROWS]
    own, linear = (lclr.train([*SHORT, *m], task=Both(), data=rows) for m in ([], ["model=linear"]))
    assert own.two_stage is None
    assert linear.two_stage is not None


def test_everyday_attributes_of_a_task_mean_nothing_to_training():
    class Everyday(TiedPeaks):
        labels = classes = scorer = model = name = inputs = "mine"

    run = lclr.train(SHORT, task=Everyday(), data=[(x[:5], label) for x, label in ROWS])
    assert run.predict([XS[0][:5]])[0]["prediction"] in (True, False)


class Giving(nn.Module):
    def __init__(self, output):
        super().__init__()
        self.weight, self.output = nn.Parameter(torch.zeros(())), output

    def forward(self, batch):
        return self.output(self.weight.expand(len(batch), 6))


@pytest.mark.parametrize(
    ("scorer", "overrides", "message"),
    [
        (Giving, "", "must return an nn.Module"),
        (nn.Identity(), "", "no parameter to train"),
        (Giving(lambda s: ({"start": s}, s[:, :1])), "", r"offsets need the shape \(3,\)"),
        (Giving(lambda s: {"start": s[:, :2]}), "", "need the shape"),
        (Giving(lambda s: {"start": s}), "labels=classes", "class axis of size 2"),
        (Giving(lambda s: {"start": s[:, None].expand(-1, 3, -1)}), "", "no class axis"),
        (Giving(lambda s: {"start": s}), "trainer=alternating", "use trainer=subgradient"),
        (Giving(lambda s: {"start": s}), "trainer=two_stage", "that of model=network"),
        (Giving(lambda s: {"start": s}), "model=linear", "must name its `features`"),
    ],
)
def test_a_mistake_is_named(scorer, overrides, message):
    class Mistaken(Windows):
        def build_scorer(self):
            return scorer

    with pytest.raises(lclr.LCLRError, match=message):
        lclr.train(overrides.split(), task=Mistaken(), data=ROWS)
