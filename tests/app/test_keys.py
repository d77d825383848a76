"""No key is ignored in silence."""

import pytest
import torch
import yaml

import lclr_torch as lclr
from tests.samples import NAMES, TiedPeaks, Windows, two_peaks_rows, window_rows

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]


def train(overrides, **options):
    return lclr.train(overrides.split(), task=TiedPeaks(), data=two_peaks_rows(30), **options)


def warned(caplog):
    said = [record.getMessage() for record in caplog.records]
    return [line.split()[0] for line in said if "is not used by" in line]


@pytest.mark.parametrize(
    ("chosen", "unused"),
    [
        ("trainer=two_stage", "trainer.epochs=3 trainer.optimizer.lr=0.1 trainer/schedule=cosine"),
        ("trainer=two_stage trainer.two_stage_C=2", "trainer.C=3"),
        ("trainer=shortcut", "trainer.min_drop=0.1 trainer/optimizer=sgd"),
        ("trainer=indirect trainer.epochs=1", "trainer/optimizer=sgd trainer/schedule=cosine"),
        ("trainer.epochs=1", "trainer.tolerance=0.1 model.frozen=true device=cuda"),
        ("trainer.epochs=1", "data=msrp"),
        ("trainer.epochs=1 labels=classes", "data.positive_label=1"),
        ("trainer.epochs=1 trainer.C=2 trainer.two_stage_C=2 trainer.batch_size=9 seed=1", ""),
        ("trainer=two_stage trainer.C=2", ""),
    ],
)
def test_a_key_that_is_not_used_changes_nothing_and_gets_a_warning(chosen, unused, caplog):
    run = train(f"{chosen} {unused}")
    keys = [key.partition("=")[0].replace("/", ".") for key in unused.split()]
    assert sorted(warned(caplog)) == sorted(keys)
    assert torch.equal(run.model.scorer.u, train(chosen).model.scorer.u)


def test_a_network_has_no_use_for_c(caplog):
    lclr.train(["trainer.epochs=1", "trainer.C=5"], task=Windows(), data=window_rows(30))
    assert warned(caplog) == ["trainer.C"]


def test_a_task_given_in_python_has_no_use_for_the_configured_ones_keys(caplog):
    train("trainer=two_stage task.negatives=3")
    assert warned(caplog) == ["task.negatives"]


def test_an_added_key_is_in_use_if_something_interpolates_it():
    assert len(train("+rounds=2 trainer.epochs=${rounds}").metrics["objective"]) == 2


def test_a_key_that_an_experiment_sweeps_is_replaced_and_not_swept_twice(scratch, command):
    typed = ["experiment=gold_rte2", "trainer.labels=false", "trainer.min_drop=0.1", "seed=0"]
    typed += ["alignments.train_size=10", "hydra.sweep.dir=out"]
    command("train", *typed, "+unknown=1")  # which ends each job at once
    [config] = scratch.glob("out/*/config.yaml")
    assert yaml.safe_load(config.read_bytes())["trainer"]["labels"] is False


MY_TRAINER = """
defaults:
  - _self_
  - optimizer: sgd

name: subgradient
epochs: 2
schedule: {_target_: warm_up, _partial_: true}
"""


def test_a_users_yaml_may_name_built_ins(scratch):
    (scratch / "trainer").mkdir()
    (scratch / "trainer/mine.yaml").write_text(MY_TRAINER)
    mine = train("trainer=mine", config_dir=scratch)
    now = train("trainer.learner.epochs=2 trainer/optimizer=sgd trainer/schedule=warm_up")
    assert mine.metrics == now.metrics


def test_the_rule_for_ties_gives_one_two_stage_model_on_every_solver():
    solvers = "auto", "kernels", "highs"
    auto, kernels, highs = (train(f"trainer=two_stage solver={name}") for name in solvers)
    assert auto.metrics["solves"]["diagram"] > kernels.metrics["solves"]["diagram"] == 0
    assert torch.equal(auto.model.scorer.u, kernels.model.scorer.u)
    assert torch.equal(auto.model.scorer.u, highs.model.scorer.u)
    by_solver = train("trainer=two_stage trainer.two_stage_ties=solver")
    assert lclr.load(by_solver.folder, task=TiedPeaks()).model.ties == "solver"


def test_a_run_of_names_keeps_its_folding_and_its_way_with_words():
    job = ["trainer=two_stage", "task.negatives=2", "task.folding=spelling"]
    task = lclr.load(lclr.train([*job, "task.match_words=false"], data=NAMES[:12]).folder).task
    assert task.tokens("Kırık-Lo") == list("kırık-lo")
    assert not task.matches_words


def test_a_saved_run_names_no_module_of_ours(run):
    warm = train("trainer.epochs=1 trainer/schedule=warm_up")
    for folder in (run.folder, warm.folder):
        for name in ("config.yaml", "model.json"):
            assert "lclr_torch" not in (folder / name).read_text("utf-8")


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("++data.train=имена (1).tsv", "имена (1).tsv"),
        ("alignments.test_links=données, 2.txt", "données, 2.txt"),
        ("data.positive_label=да", "да"),
        ("data.columns=[имя, Nom é,'a,é',label]", ["имя", "Nom é", "a,é", "label"]),
        ("data.columns=[Place (Latin),007]", ["Place (Latin)", "007"]),
        ("+task.signs={yes:是,most:3}", {"yes": "是", "most": 3}),
    ],
)
def test_a_value_in_any_script_reaches_the_config_as_it_was_typed(typed, value, command):
    key = typed.partition("=")[0].lstrip("+")
    shown = command("train", "data=files", "alignments=files", typed, "--cfg=job", "-p", key)
    assert yaml.safe_load(shown.stdout) == value
