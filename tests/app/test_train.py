"""`lclr.train`, which shares its job with the command line."""

import json
from importlib.resources import files

import hydra
import pandas as pd
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.pairs.names.task import Transliteration
from lclr_torch.solvers.solver import Solver
from tests.samples import NAMES, QUICK, write_pairs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]


def options(group):
    names = (path.name for path in files("lclr_torch.conf").joinpath(group).iterdir())
    return [f"{group}={name.removesuffix('.yaml')}" for name in sorted(names) if "." in name]


@pytest.mark.parametrize("loss", ["loss=hinge", "loss=squared_hinge", "loss=logistic"])
def test_lclr_ranks_better_than_two_stage_on_the_default_data(loss):
    metrics = lclr.train([loss]).metrics
    assert metrics["test"]["accuracy"] >= 0.89
    assert metrics["test"]["mrr"] > metrics["two_stage"]["mrr"]
    assert metrics["objective"][-1] < metrics["objective"][0]


@pytest.mark.parametrize(
    "overrides",
    [
        *([option] for option in options("trainer/optimizer") + options("trainer/schedule")),
        *([f"data.language={language}"] for language in ("ru", "ar", "ko", "hi")),
        ["trainer.optimizer._target_=torch.optim.RMSprop", "+trainer.optimizer.alpha=0.9"],
        *([f"trainer={name}"] for name in ("two_stage", "alternating", "shortcut")),
        ["model=sum"],
        ["task.mined=5"],
    ],
    ids=" ".join,
)
def test_every_option_learns_and_reloads(overrides):
    """A weak start leaves the learner work to do. Two-stage alone is compared with u = 0."""
    is_baseline = overrides == ["trainer=two_stage"]
    weak_start = [] if is_baseline else ["trainer.two_stage_C=1e-4", "trainer.epochs=3"]
    run = lclr.train([*overrides, *QUICK, "task.negatives=10", *weak_start])
    history = list(map(json.loads, (run.folder / "history.jsonl").read_text().splitlines()))
    assert history[-1]["loss"] < 0.5 * (1 if is_baseline else history[0]["loss"])
    assert run.metrics["test"]["accuracy"] >= 0.7
    assert lclr.load(run.folder).predict(NAMES) == run.predict(NAMES)


def test_highs_and_the_kernel_train_alike():
    # The ranking kernel scores more pairs of words than the layer needs, so names stay whole.
    tiny = [*QUICK, "task.negatives=3", "task.any_order=false"]
    kernel = lclr.train(tiny)
    highs, threaded = (lclr.train([*tiny, "solver=highs", f"solver.workers={n}"]) for n in (1, 2))
    assert highs.metrics["solves"]["lp"] == kernel.metrics["solves"]["kernel"]
    assert highs.metrics["objective"] == pytest.approx(kernel.metrics["objective"], rel=0.2)
    assert highs.metrics == threaded.metrics


def test_seed_zero_seeds_and_other_seeds_differ():
    first, again, other = (lclr.train([*QUICK, f"seed={seed}"]) for seed in (0, 0, 1))
    assert torch.equal(first.model.scorer.u, again.model.scorer.u)
    assert not torch.equal(first.model.scorer.u, other.model.scorer.u)
    assert len({first.folder, again.folder, other.folder}) == 3


def test_the_best_epoch_on_dev_is_kept():
    class Scripted(Transliteration):
        def evaluate(self, rows, score):
            evaluation = super().evaluate(rows, score)
            probes.append(score(NAMES[:1]).item())
            evaluation.metrics["mrr"] = 1.0 if len(probes) == 3 else 0.5
            return evaluation

    probes = []
    run = lclr.train([*QUICK, "trainer.epochs=4"], task=Scripted())
    assert run.metrics["best_epoch"] == 2
    assert run.predict(NAMES[:1])[0]["score"] == probes[2] != probes[4]


def test_the_folder_holds_what_the_run_came_from(run):
    provenance = json.loads((run.folder / "provenance.json").read_bytes())
    assert provenance["versions"]["torch"] == torch.__version__
    assert provenance["data"]["test"]["rows"] == len(run.predictions["test"])
    assert "${" not in (run.folder / "config.yaml").read_text()
    assert json.loads((run.folder / "metrics.json").read_bytes()) == run.metrics
    assert list(run.metrics["solves"]) == ["kernel", "diagram", "lp", "branch", "mip", "unproven"]


def test_a_finished_run_is_overwritten_only_when_asked():
    job = [*QUICK, "hydra.run.dir=here"]
    first = lclr.train(job)
    with pytest.raises(lclr.LCLRError, match="already holds a run"):
        lclr.train([*job, "seed=1"])
    assert lclr.load("here").metrics == first.metrics
    assert lclr.train([*job, "seed=1", "overwrite=true"]).metrics == lclr.load("here").metrics
    assert lclr.load("here").metrics != first.metrics


def test_own_data_as_files_rows_or_a_frame(scratch):
    (scratch / "données 数据").mkdir()
    write_pairs(scratch / "données 数据/train (1), it's.tsv")
    quick = ["trainer.epochs=1"]
    from_file = lclr.train([*quick, "data=files", "data.train=données 数据/train (1), it's.tsv"])
    assert from_file.metrics["test"]["accuracy"] == 1
    for data in (NAMES, pd.DataFrame(NAMES, columns=["a", "b"])):
        assert lclr.train(quick, data=data).metrics == from_file.metrics


def test_it_works_inside_another_hydra_app():
    with hydra.initialize(version_base="1.3"):
        lclr.train(QUICK)
        assert hydra.compose(overrides=["+mine=1"]).mine == 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("trainer.epoch=3", "trainer.epoch"),
        ("trainer.epochs=many", "trainer.epochs"),
        ("trainer.C=-1", "trainer.C must be positive"),
        ("trainer.C=nan", "trainer.C must be positive"),
        ("trainer.optimizer.lr=-1", "learning rate"),
        ("+trainer.optimizer.rate=1", "rate"),
        ("trainer.optimizer._target_=torch.optim.Adom", "Adom"),
        ("loss=hinj", "squared_hinge"),
        ("loss=hinge,logistic", "sweep"),
        ("task.negatives=-1", "task.negatives"),
        ("task.negatives=0", "needs both"),
        ("solver.workers=0", "workers"),
        ("trainer.two_stage_ties=first", "rule or solver"),
        ("trainer=indirect", "needs gold structures.*alignments=files"),
        ("task.folding=none", "task.folding"),
        ("seed=-1", "seed"),
        ("data.train=x.tsv", "data=files"),
        ("data=files", "data.train"),
        ("data=files data.train=nowhere.tsv", "nowhere.tsv"),
        ("data.train_size=9999", "only"),
        ("+epochs=3", "no key epochs"),
        ("+trainer.epoch=3", "no key trainer.epoch"),
        ("+model.depth=3", "no key model.depth"),
        ("+loss.margin=3", "no key loss.margin"),
        ("+solver.gap=3", "no key solver.gap"),
        ("+data.size=3", "no key data.size"),
        ("+tuned.rate=3", "no key tuned.rate"),
        ("+task.depth=3", "depth"),
        ("+model._target_=nowhere.Net", "cannot import nowhere.Net.*PYTHONPATH"),
        ("model=network", "Transliteration has none"),
        ("labels=ranks", "yes_no, classes, graded"),
        ("labels=classes", "unlabelled"),
        ("loss=squared_error", "cannot take labels=yes_no; use loss=hinge"),
        ("labels=graded loss=hinge", "cannot take labels=graded; use loss=squared_error"),
        ("labels=classes model=sum", "model=sum cannot take labels=classes"),
        ("labels=classes task.mined=1", "task.mined needs yes/no"),
        ("labels=classes trainer=alternating", "trainer=alternating cannot take labels=classes"),
        ("labels=graded trainer=indirect", "trainer=indirect cannot take labels=graded"),
        ("task=rte labels=classes task.on_infeasible=negative", "needs yes/no"),
    ],
)
def test_a_mistake_is_named_before_any_training(overrides, message, monkeypatch):
    def work(*_):
        pytest.fail("features were built, or an ILP was solved")

    monkeypatch.setattr(Transliteration, "encode", work)
    monkeypatch.setattr(Solver, "solve", work)
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.train(overrides.split())


@pytest.mark.parametrize("labels", [[-1, -1, -1], [-1, 0, 1]])
def test_rows_that_glue_left_unlabelled_are_not_trained_or_evaluated_on(run, labels, scratch):
    rows = [(a, b, label) for (a, b), label in zip(NAMES, labels * 9, strict=False)]
    path = write_pairs(scratch / "glue.tsv", rows)
    assert "gold" not in run.predict(path)[0]
    for use in (run.evaluate, lambda data: lclr.train(data=data)):
        with pytest.raises(lclr.LCLRError, match=r"glue.tsv, line \d+: .*unlabelled"):
            use(path)


def test_divergence_ends_the_run_with_a_message():
    wild = ["trainer/optimizer=sgd", "trainer.optimizer.lr=1e30", "trainer.batch_size=32"]
    with pytest.raises(lclr.LCLRError, match="diverged"):
        lclr.train([*QUICK, *wild])
