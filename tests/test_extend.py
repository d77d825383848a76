"""A structure, a model, a loss, a learner and a kind of label from the folder `extension`."""

import json
from importlib import import_module
from itertools import combinations
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from lclr_torch.app.cli import main
from tests.app.test_resume import assert_same, killed
from tests.oracles import SOLVERS, rngs
from tests.samples import lclr_command

pytestmark = pytest.mark.usefixtures("scratch")
FOLDER = Path(__file__).with_name("extension")
ALL = ["task=top_sum", "model=squashed", "loss=focal", "trainer=signum"]
ALLOWED = ["top_sum.TopSum", "squashed.Squashed"]
XS = np.random.default_rng(1).normal(size=(6, 5)).tolist()


@pytest.fixture(scope="module", autouse=True)
def _importable():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        yield


def train(*overrides, **options):
    return lclr.train(list(overrides), config_dir=FOLDER, **options)


def top_k(n, k):
    return import_module("top_k").TopK(n, k).space()


@pytest.mark.parametrize("solver", SOLVERS)
@settings(max_examples=20)
@given(rng=rngs)
def test_a_structure_lists_its_best_in_the_order_of_enumeration(solver, rng):
    scores = torch.from_numpy(rng.normal(size=5)).masked_fill(torch.arange(5) == 3, -torch.inf)
    sums = sorted((scores[list(pair)].sum() for pair in combinations(range(5), 2)), reverse=True)
    layer = lclr.ILPLayer(solver)
    assert layer(scores, top_k(5, 2)).value.item() == pytest.approx(sums[0].item())
    assert layer.solves["kernel"] == (solver == "auto")
    found = [best.value.item() for best in layer.k_best(scores, top_k(5, 2), 7)]
    assert found == pytest.approx([each.item() for each in sums[:7]])


def test_highs_takes_over_where_a_kernels_answer_is_not_allowed():
    scores, layer = torch.tensor([3.0, 2, 1]), lclr.ILPLayer()
    apart = top_k(3, 2).where(lambda h: [h["pick"][0] + h["pick"][1] <= 1])
    assert layer(scores, apart).flat.tolist() == [1, 0, 1]
    with pytest.raises(lclr.InfeasibleError):
        layer(scores.where(scores > 2, -torch.inf), top_k(3, 2))
    assert layer.solves["kernel"] == 0


@pytest.mark.parametrize("answer", [np.ones(2), {"pick": [1]}, {"pick": [0.5, 0.5]}])
def test_a_kernel_that_returns_no_structure_is_named(answer):
    class One(lclr.extend.Structure):
        blocks = {"pick": (2,)}  # noqa: RUF012

        def constraints(self, h):
            return [cp.sum(h["pick"]) == 1]

    lclr.extend.kernel_for(One)(lambda *_: answer)
    with pytest.raises(lclr.LCLRError, match=r"the kernel of Space\(One"):
        lclr.ILPLayer()(torch.zeros(2), One().space())


def test_they_train_together_and_the_run_opens_once_its_code_is_allowed():
    run = train(*ALL)
    assert run.metrics["test"]["accuracy"] > 0.9
    assert run.model.height.item() != 3
    assert run.metrics["solves"]["lp"] == 0 < run.metrics["solves"]["kernel"]
    with pytest.raises(lclr.LCLRError, match=r"--allow squashed\.Squashed"):
        lclr.load(run.folder, allow=ALLOWED[:1])
    loaded = lclr.load(run.folder, allow=ALLOWED)
    assert loaded.predict(XS) == run.predict(XS)
    assert loaded.loss == "focal.Focal"
    explanation = loaded.explain(XS[0])
    assert explanation.table.to_numpy().sum() == pytest.approx(explanation.score, abs=1e-5)


def test_they_resume_to_the_weights_of_an_unbroken_run():
    killed([*ALL, "checkpoint_seconds=0", "hydra.run.dir=run"], 27, config_dir=FOLDER)
    resumed = train("resume=run")
    assert_same(resumed, train(*ALL))
    assert train("resume=run").predict(XS) == resumed.predict(XS)


def test_two_stage_minimises_a_loss_that_scikit_learn_lacks():
    """With γ = 0 the focal loss is the logistic one, which liblinear fits."""
    job = "task=top_sum", "trainer=two_stage", "trainer.C=2"
    focal, twin = train(*job, "loss=focal", "loss.gamma=0"), train(*job, "loss=logistic")
    torch.testing.assert_close(focal.model.scorer.u, twin.model.scorer.u, atol=2e-3, rtol=0)


def test_a_target_that_is_added_to_a_built_in_option_replaces_it():
    run = train("task=top_sum", "+model._target_=squashed.Squashed", "+model.height=2")
    assert type(run.model).__name__ == "SquashedLCLR"
    assert "name: Squashed" in (run.folder / "config.yaml").read_text()


def test_a_kind_of_label_brings_its_own_loss():
    task = import_module("top_sum").TopSum()
    rows = [(x, "high" if label else "low") for x, label in task.data()]
    task.label_kind = import_module("high_low").HighLow()
    run = lclr.train(["trainer.epochs=1"], task=task, data=rows)
    assert run.metrics["test"]["accuracy"] > 0.9
    assert run.loss == "high_low.Exponential"
    loaded = lclr.load(run.folder, allow=[*ALLOWED, "high_low.HighLow"])
    assert [r["prediction"] for r in loaded.predict([[2] * 5, [-2] * 5])] == ["high", "low"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("loss=focal trainer=alternating", "solves a dual problem, which the loss focal.Focal"),
        ("model=squashed trainer=shortcut", "that of model=squashed.Squashed is not"),
        ("loss=focal labels=classes", "loss=focal.Focal cannot take labels=classes"),
        ("loss=focal loss.gamma=much", "loss.gamma"),
        ("loss=focal +loss.alpha=1", "no key loss.alpha"),
        ("trainer=signum ~trainer.rate", "rate"),
        ("+model._target_=torch.nn.Linear", "write Task.build_scorer"),
    ],
)
def test_what_cannot_work_together_is_refused(overrides, message):
    with pytest.raises(lclr.LCLRError, match=message):
        train("task=top_sum", *overrides.split())


@pytest.mark.slow
def test_the_command_line_sweeps_them_beside_the_baselines(scratch, capsys):
    sweep = ["-m", "task=top_sum", "trainer=signum,two_stage", "loss=focal", "hydra.sweep.dir=out"]
    result = lclr_command("train", "--config-dir", FOLDER, *sweep)
    assert result.returncode == 0, result.stderr
    assert main(["report", "out", "--format", "csv"]) == 0
    assert {line.split(",")[0] for line in capsys.readouterr().out.splitlines()[1:]} == {
        "Signum",
        "two_stage",
    }
    assert json.loads((scratch / "out/0/metrics.json").read_bytes())["best_epoch"] in (1, 2, 3)
