"""Labels that are a fact about h."""

import json
from dataclasses import replace
from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.learning.labels.answers import Answers
from lclr_torch.learning.losses.marginal_loss import Marginal
from lclr_torch.learning.task import with_labels
from lclr_torch.reporting.sweeps.item_statistics import statistics_of
from lclr_torch.reporting.sweeps.jobs import find_jobs
from lclr_torch.spaces.batch import SpaceBatch
from lclr_torch.spaces.combining.intersections import intersection
from tests.app.test_resume import assert_same, killed
from tests.samples import Sums, TwoPeaks, sum_rows, two_peaks_rows

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
ROWS, JOB = sum_rows(200), ["trainer.epochs=4", "trainer.optimizer.lr=0.1"]
VALUES = np.arange(3)


class BySpace(Sums):
    def agreeing(self, x, label):
        return self.space.where(lambda h: [cp.sum(h["digit"] @ VALUES) == label])


class ByOneBlock(Sums):
    def agreeing(self, x, label):
        return lclr.Space.from_matrices({"total": 5}, [np.arange(5)], label, label)


class WithFeatures(Sums):
    build_scorer = lclr.Task.build_scorer
    features = {"digit": [f"{i} as {j}" for i, j in product(VALUES, VALUES)]}  # noqa: RUF012

    def example(self, x):
        features = np.einsum("pi,dj->pdij", x, np.eye(3)).reshape(6, 9)
        return lclr.Example(self.space, {"digit": features})


class Tuples(Sums):
    def agreeing(self, x, label):
        return super().agreeing(x, label[1])

    def answer(self, x, h):
        return "sum", super().answer(x, h)


@pytest.mark.parametrize("task", [Sums, BySpace, ByOneBlock])
@pytest.mark.parametrize("temperature", [0, 0.5, 2])
def test_the_loss_is_that_of_enumeration(task, temperature):
    rows = [Row(x, label) for x, label in ROWS[:9] if 0 < label < 4]  # others compile to masks
    task = with_labels(task(), Answers())
    model = lclr.LCLR(task.build_scorer(), temperature=temperature)
    agreeing = [row.agreeing for row in task.label_kind.with_agreeing(task, rows, model.layer)]
    batch = replace(task.encode([row.x for row in rows]), agreeing=SpaceBatch(agreeing))
    losses = Marginal().of_batch(model, batch)
    for row, s, loss in zip(rows, model.scorer(batch)["digit"], losses, strict=True):
        totals, sums = s[0][:, None] + s[1], VALUES[:, None] + VALUES
        agrees = torch.tensor(sums == row.label)
        if temperature:
            expected = (
                -temperature
                * (totals / temperature).flatten().softmax(0)[agrees.flatten()].sum().log()
            )
        elif type(task) is Sums:
            expected = (totals + ~agrees).max() - totals[agrees].max()
        else:  # one part is lost and one gained for each digit that differs, and for the total
            i, j = divmod(totals.where(agrees, -torch.inf).argmax().item(), 3)
            distance = 2 * (1 * (i != VALUES)[:, None] + (j != VALUES) + (sums != row.label))
            expected = (totals + torch.tensor(distance)).max() - totals[i, j]
        assert loss.item() == pytest.approx(expected.item(), abs=1e-5)


@pytest.mark.parametrize(
    ("task", "overrides"),
    [(Sums, []), (WithFeatures, []), (WithFeatures, ["trainer.temperature=1"])],
)
def test_sums_alone_teach_the_digits(task, overrides):
    run = lclr.train([*JOB, *overrides], task=task(), data=ROWS)
    assert run.metrics["test"]["accuracy"] > 0.95
    loaded, x = lclr.load(run.folder, allow=[task]), np.eye(3)[[2, 1]]
    [record] = loaded.predict([x])
    assert (record["prediction"], record["parts"]["digit"]) == (3, [[0, 2], [1, 1]])
    explanation = loaded.explain(x)
    assert (explanation.prediction, repr(explanation)[:9]) == (3, "answer 3:")
    assert explanation.table.to_numpy().sum() == pytest.approx(record["score"], abs=1e-4)
    assert loaded.explain(x, force=[("digit", 0, 0)]).prediction == 1


def test_a_label_of_any_type_comes_from_python_or_a_file(scratch):
    rows = [(x, ("sum", total)) for x, total in ROWS]
    run = lclr.train(JOB, task=Tuples(), data=rows)
    lines = [json.dumps({"x": x, "label": label}) for x, label in rows[:20]]
    (scratch / "rows.jsonl").write_text("\n".join(lines))
    assert run.evaluate("rows.jsonl") == run.evaluate(rows[:20]) == {"accuracy": 1.0}
    assert run.predict([rows[0][0]])[0]["prediction"] == rows[0][1]
    assert lclr.load(run.folder, allow=[Tuples]).predictions["test"][0]["correct"] is True


@pytest.mark.parametrize("task", [Sums, BySpace, ByOneBlock])
@pytest.mark.parametrize("split", ["train", "dev", "test"])
def test_a_label_that_no_structure_gives_is_refused_by_row(task, split):
    data = dict.fromkeys(("train", "dev", "test"), ROWS[:4]) | {split: [*ROWS[:2], (ROWS[2][0], 7)]}
    with pytest.raises(lclr.InfeasibleError, match="row 3: no structure gives the label 7"):
        lclr.train(task=task(), data=data)


@pytest.mark.parametrize(
    ("agreeing", "message"),
    [
        (lambda *_: {"sum": [1]}, "row .*no block 'sum'"),
        (lambda *_: {"total": [True]}, r"'total' needs the shape \(5,\)"),
        (lambda *_: {"total": np.arange(5)}, "must be boolean"),
        (lambda *_: {"total": [[1], []]}, "row .*the mask of 'total' must hold numbers"),
        (lambda *_: None, "masks by block or a Space"),
        (lambda *_: [][0], "row .*agreeing fails on the label"),
    ],
)
def test_a_wrong_agreeing_is_named(agreeing, message):
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.train(task=type("Wrong", (Sums,), {"agreeing": agreeing})(), data=ROWS)


@pytest.mark.parametrize("override", ["trainer=two_stage", "trainer=alternating", "loss=hinge"])
def test_what_cannot_take_answers_says_so(override):
    with pytest.raises(lclr.LCLRError, match=f"{override} .*; use "):
        lclr.train([override], task=WithFeatures(), data=ROWS)


def test_answer_counts_only_beside_agreeing():
    task = type("Released", (TwoPeaks,), {"answer": lambda self: 42})()
    assert "f1" in lclr.train(task=task, data=two_peaks_rows(30)).metrics["test"]
    with pytest.raises(lclr.LCLRError, match="needs both"):
        lclr.train(task=type("Half", (Sums,), {"answer": lclr.Task.answer})(), data=ROWS)


def test_a_resumed_run_ends_as_an_unbroken_one():
    options = {"task": Sums(), "data": ROWS}
    killed([*JOB, "checkpoint_seconds=0", "hydra.run.dir=run"], 27, **options)
    assert_same(lclr.train(["resume=run"], **options), lclr.train(JOB, **options))


def test_an_intersection_has_the_structures_of_both():
    monotone, free = lclr.spaces.monotone_alignment(3, 3), lclr.spaces.matching(3, 3)
    match, spare = cp.Variable((3, 3), boolean=True, name="match"), cp.Variable(integer=True)
    even = lclr.Space.from_cvxpy([match], [cp.sum(match) == 2 * spare, spare >= 0, spare <= 1])
    for first, second, count in [(free, monotone, 20), (monotone, free, 20), (monotone, even, 10)]:
        both = intersection(first, second)
        p = lclr.ILPLayer().distribution(torch.zeros(both.n_parts), both)
        assert p.log_partition.exp().item() == pytest.approx(count, rel=1e-5)


class Keyed(Sums):
    def agreeing(self, x, label):
        return super().agreeing(x, label[0, 1].copy().pop())

    def answer(self, x, h):
        return {(0, 1): {super().answer(x, h)}}


def test_answers_that_json_lacks_are_saved_and_reported():
    rows = [(x, {(0, 1): {total}}) for x, total in ROWS[:40]]
    run = lclr.train(["trainer.epochs=1"], task=Keyed(), data=rows)
    assert list(lclr.load(run.folder, allow=[Keyed]).predictions["test"][0]["gold"]) == ["(0, 1)"]
    assert list(statistics_of(find_jobs([run.folder])[0])) == ["accuracy"]


def test_a_label_that_was_read_as_text_equals_its_answer(caplog):
    task = type("Parsing", (Sums,), {"agreeing": lambda s, x, y: Sums.agreeing(s, x, int(y))})()
    run = lclr.train(JOB, task=task, data=[(x, str(total)) for x, total in ROWS])
    assert run.metrics["test"]["accuracy"] > 0.95
    assert "match?" not in caplog.text


def test_an_answer_that_contradicts_agreeing_gets_a_warning(caplog):
    task = type("Listed", (Sums,), {"answer": lambda s, x, h: h["total"].nonzero()[0]})()
    lclr.train(["trainer.epochs=1"], task=task, data={"train": ROWS[:9], "dev": ROWS[:2]})
    assert "do `agreeing` and `answer` match?" in caplog.text


def test_a_missing_answer_is_no_label():
    frame = pd.DataFrame([*ROWS[:9], (ROWS[9][0], None)], columns=["x", "label"])
    with pytest.raises(lclr.LCLRError, match="10: the row is unlabelled"):
        lclr.train(task=Sums(), data=frame)
