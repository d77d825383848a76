"""The tasks in examples/, as a user's own would be used."""

import gzip
import json
import runpy
from collections import Counter
from fractions import Fraction
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path

import numpy as np
import pooch
import pytest
import torch
from sklearn.datasets import load_digits

import lclr_torch as lclr
from tests.samples import lclr_command

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[1] / "examples"
Digits = runpy.run_path(EXAMPLES / "digits.py", run_name="digits")["Digits"]
SMALL = ["data.train_size=150", "data.dev_size=20", "data.test_size=60", "trainer.epochs=2"]


@pytest.mark.parametrize("trainer", ["two_stage", "subgradient", "alternating", "shortcut"])
def test_each_learner_finds_the_zeros_and_the_run_reloads(trainer, scratch):
    task = Digits(digit=0, moves=1)
    run = lclr.train([*SMALL, f"trainer={trainer}"], task=task)
    assert run.metrics["test"]["f1"] > 0.5
    images = [x for x, _ in task.data()[:3]]
    loaded = lclr.load(run.folder, allow=[Digits])
    assert loaded.predict(images) == run.predict(images)
    moved = loaded.explain(images[0], force=[("top_left", 2, 2)])
    assert "top_left ↘" in moved.table.index


def test_a_sweep_from_a_config_dir_and_predictions_from_a_file(scratch):
    sweep = ["-m", "task=digits", "task.digit=0,1", *SMALL, "hydra.sweep.dir=out"]
    result = lclr_command("train", "--config-dir", EXAMPLES, *sweep)
    assert result.returncode == 0, result.stderr
    zero = Digits().data()[0][0]
    (scratch / "in.jsonl").write_text(json.dumps({"x": zero.tolist(), "label": True}))
    command = "predict", scratch / "out/0", scratch / "in.jsonl"
    assert "--allow digits.Digits" in lclr_command(*command, cwd=EXAMPLES).stderr
    record = json.loads(lclr_command(*command, "--allow", "digits.Digits", cwd=EXAMPLES).stdout)
    assert (record["prediction"], record["gold"]) == (True, True)
    assert list(record["parts"]) == ["top_left", "top_right", "low_left", "low_right"]


def test_the_convolutional_example_finds_digits_that_nobody_labelled(scratch):
    assert len((EXAMPLES / "strips.py").read_text().splitlines()) < 80
    result = lclr_command("train", "--config-dir", EXAMPLES, "task=strips", "hydra.run.dir=run")
    assert result.returncode == 0, result.stderr
    run = lclr.load("run", allow=[runpy.run_path(EXAMPLES / "strips.py")["Strips"]])
    assert run.metrics["test"]["accuracy"] > 0.9
    images, digits = load_digits(return_X_y=True)
    strips = np.column_stack([np.flatnonzero(digits == d)[:50] for d in (0, 3, 1, 7)])
    parts = [record["parts"] for record in run.predict(list(images[strips]))]
    assert np.mean([own == {"first": [[1]], "second": [[3]]} for own in parts]) > 0.9


@pytest.mark.parametrize(
    ("task", "overrides", "least"),
    [
        ("addition", "task.length=2 trainer.epochs=6", 0.7),
        ("formulas", "task.length=3 task.formulas=800 trainer.epochs=4", 0.7),
        ("sudoku", "task.boards=300", 0.85),
    ],
)
def test_weak_labels_teach_a_network_to_read_digits(task, overrides, least, scratch):
    assert len((EXAMPLES / f"{task}.py").read_text().splitlines()) < 100
    job = [f"task={task}", "task.images=sklearn", *overrides.split()]
    assert lclr.train(job, config_dir=EXAMPLES).metrics["test"]["accuracy"] > least


def test_addition_does_the_arithmetic_of_long_numbers(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    task = runpy.run_path(EXAMPLES / "addition.py")["Addition"](length=25)
    digits = np.random.default_rng(0).integers(10, size=(2, 25))
    scores = dict(zip("ab", torch.eye(10)[digits[:, None]], strict=True))
    h = {name: own[0].numpy() for name, own in lclr.ILPLayer()(scores, task.space).h.items()}
    total = sum(int("".join(map(str, own))) for own in digits)
    assert task.answer(None, h) == total
    assert np.array_equal(task.agreeing(None, total)["total"], h["total"])
    for impossible in (-1, 10**26):
        assert not task.agreeing(None, impossible)["total"][0].any()


def test_formulas_do_the_arithmetic_as_python_does(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    task = runpy.run_path(EXAMPLES / "formulas.py")["Formulas"](length=5)
    counts = Counter(
        str(eval(f"F({a}) {first} F({b}) {second} F({c})", {"F": Fraction}))
        for a, b, c, first, second in product(*[range(1, 10)] * 3, *["+-*/"] * 2)
    )
    spaces = [task.agreeing(None, label) for label in counts]
    p = lclr.ILPLayer().distribution(torch.zeros(len(spaces), 5, 13).double(), spaces)
    assert p.log_partition.exp().tolist() == pytest.approx(list(counts.values()))
    assert [task.answer(None, {"symbol": h.numpy()}) for h in p.mode["symbol"]] == list(counts)


@pytest.mark.parametrize("trouble", ["offline", "wrong checksum", "cut short"])
def test_the_small_digits_stand_in_when_there_is_no_mnist(trouble, monkeypatch, scratch, caplog):
    def download(url, path, *_):
        if trouble == "offline":
            raise OSError
        Path(path).write_text("<html>Sign in to this network</html>")

    monkeypatch.delenv("LCLR_DATA", raising=False)
    monkeypatch.setattr("pooch.retrieve", partial(pooch.retrieve, path=".", downloader=download))
    if trouble == "cut short":
        (scratch / "mnist").mkdir()
        (scratch / "mnist/train-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(99))[:-9])
    splits = runpy.run_path(EXAMPLES / "handwriting.py")["digit_images"]()
    assert [images.shape for images, _ in splits.values()] == [
        (n, 28, 28) for n in (1300, 200, 297)
    ]
    assert "stand in" in caplog.text


def test_rules_help_to_tag_citations_and_their_prices_are_learnt(scratch):
    assert len((EXAMPLES / "citations.py").read_text().splitlines()) < 100
    job = ["task=citations", "task.corpus=made_up", "data.train_size=2", "data.dev_size=10"]
    plain, ruled = (
        lclr.train([*job, f"task.rules={rules}"], config_dir=EXAMPLES) for rules in (False, True)
    )
    assert ruled.metrics["test"]["structure_f1"] > plain.metrics["test"]["structure_f1"] + 0.02
    assert (ruled.model.scorer.prices > 0).all()


def test_no_prediction_breaks_the_hierarchy(scratch):
    assert len((EXAMPLES / "hierarchy.py").read_text().splitlines()) < 100
    job = ["task=hierarchy", "task.corpus=made_up", "task.hidden=32", "trainer.epochs=6"]
    run = lclr.train(job, config_dir=EXAMPLES)
    assert run.metrics["test"]["consistent"] == 1
    assert run.metrics["test"]["structure_exact"] > 0.5
    xs = np.random.default_rng(0).normal(size=(3, 12)).tolist()
    assert lclr.load(run.folder, allow=[type(run.task)]).predict(xs) == run.predict(xs)


@pytest.mark.parametrize(
    ("module", "function", "corpus"),
    [("references", "references", "cora"), ("hierarchy_data", "labelled_rows", "diatoms")],
)
def test_made_up_rows_stand_in_when_offline(module, function, corpus, monkeypatch, scratch, caplog):
    def download(*_):
        raise OSError

    monkeypatch.delenv("LCLR_DATA", raising=False)
    monkeypatch.setattr("pooch.retrieve", download)
    monkeypatch.syspath_prepend(EXAMPLES)
    read = getattr(import_module(module), function)
    assert str(read(corpus)) == str(read("made_up"))
    assert "stand in" in caplog.text
