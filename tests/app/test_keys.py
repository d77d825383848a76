"""No key is ignored in silence, and the keys of the release keep working."""

import pytest
import torch
from hydra.core.override_parser.overrides_parser import OverridesParser

import lclr_torch as lclr
from lclr_torch.app.keys import with_other_options_keys
from lclr_torch.app.overrides import for_hydra
from tests.samples import TiedPeaks, Windows, two_peaks_rows, window_rows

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


def test_a_key_that_an_experiment_sweeps_is_replaced_and_not_swept_twice():
    typed = ["experiment=gold_rte2", "trainer.labels=false", "trainer.min_drop=0.1"]
    assert with_other_options_keys(typed) == [*typed[:2], "++trainer.min_drop=0.1"]


RELEASED_TRAINER = """
defaults:
  - /subgradient_schema@_here_
  - _self_
  - optimizer: sgd

name: subgradient
C: ${loss.default_C.subgradient}
two_stage_C: ${loss.default_C.two_stage}
epochs: 2
schedule: {_target_: lclr_torch.learning.learners.fine_tuning.warm_up, _partial_: true}
learner:
  _target_: lclr_torch.learning.learners.subgradient.Subgradient
  C: ${..C}
  epochs: ${..epochs}
  optimizer: ${..optimizer}
  schedule: ${..schedule}
"""


def test_a_copy_of_the_releases_yaml_still_works(scratch):
    (scratch / "trainer").mkdir()
    (scratch / "trainer/mine.yaml").write_text(RELEASED_TRAINER)
    mine = train("trainer=mine", config_dir=scratch)
    now = train("trainer.learner.epochs=2 trainer/optimizer=sgd trainer/schedule=warm_up")
    assert mine.metrics == now.metrics


def test_a_saved_run_names_no_module_of_ours(run):
    warm = train("trainer.epochs=1 trainer/schedule=warm_up")
    for folder in (run.folder, warm.folder):
        for name in ("config.yaml", "model.json"):
            assert "lclr_torch" not in (folder / name).read_text("utf-8")


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("++data.train=имена (1).tsv", "имена (1).tsv"),
        ("+alignments.test_links=données, 2.txt", "données, 2.txt"),
        ("data.positive_label=да", "да"),
        ("data.columns=[имя, Nom é,'a,é',label]", ["имя", "Nom é", "a,é", "label"]),
        ("+task.signs={yes:是,most:3}", {"yes": "是", "most": 3}),
    ],
)
def test_a_value_in_any_script_reaches_hydra_as_it_was_typed(typed, value):
    [line] = for_hydra([typed], sweep=False)
    assert OverridesParser.create().parse_override(line).value() == value
