"""Classes and grades, from training to every way of using a run."""

import csv
import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

import lclr_torch as lclr
from lclr_torch.app.cli import main
from tests.app.test_resume import assert_same, killed
from tests.samples import NAMES, TiedPeaks, sentence_rows, two_peaks_rows, write_pairs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
CHAIN = ["task=paraphrase", "task.graph=chain", "trainer.epochs=2"]
MARKUP = "<b>$\\frac$"


def related(count, names):
    """b repeats all of a, half of it, or none of it."""
    rows = []
    for k, (a, _, _) in enumerate(sentence_rows(count)):
        b = (a, " ".join(a.split()[:4]), "Nothing of that kind happened.")[k % 3]
        rows.append((a, b, names[k % 3]))
    return rows


BY_CLASS, BY_GRADE = related(90, ["same", "part", MARKUP]), related(90, [5, 3.5, 1])
PAIRS = [row[:2] for row in BY_CLASS[:3]]


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = f"hydra.run.dir={tmp_path_factory.mktemp('classes')}"
    return lclr.load(lclr.train([*CHAIN, "labels=classes", folder], data=BY_CLASS).folder)


@pytest.fixture(scope="module")
def grades(tmp_path_factory):
    folder = f"hydra.run.dir={tmp_path_factory.mktemp('grades')}"
    return lclr.load(lclr.train([*CHAIN, "labels=graded", folder], data=BY_GRADE).folder)


def test_a_record_of_classes(classes):
    assert classes.task.label_kind.classes == (MARKUP, "part", "same")
    assert (classes.loss, classes.metrics["dev_metric"]) == ("logistic", "accuracy")
    for record, (*_, label) in zip(classes.predict(BY_CLASS[:3]), BY_CLASS, strict=False):
        assert record["prediction"] == record["gold"] == label
        assert record["score"] == record["scores"][label] == max(record["scores"].values())
        odds = np.exp(list(record["scores"].values()))
        assert list(record["probabilities"].values()) == pytest.approx(odds / odds.sum())
        assert "alignment" in record


def test_a_record_of_grades(grades):
    assert (grades.loss, grades.metrics["dev_metric"]) == ("squared_error", "pearson")
    for record, (*_, label) in zip(grades.predict(BY_GRADE[:3]), BY_GRADE, strict=False):
        assert record["prediction"] == record["score"] == pytest.approx(label, abs=0.5)
        assert record["gold"] == label
    errors = grades.errors("test")["error"].abs()
    assert len(errors) == len(grades.predictions["test"])
    assert errors.is_monotonic_decreasing


def test_the_metrics_are_the_usual_ones(classes, grades):
    rng = np.random.default_rng(0)
    gold = rng.choice(["same", "part"], 30).tolist()
    rows = [(a, b, label) for (a, b, _), label in zip(BY_CLASS, gold, strict=False)]
    said = [record["prediction"] for record in classes.predict(rows)]
    assert classes.evaluate(rows) == pytest.approx(
        {
            "accuracy": np.mean(np.array(said) == gold),
            "macro_f1": f1_score(gold, said, average="macro"),
        }
    )
    rows = [(a, b, rng.random()) for a, b, _ in rows]
    x, y = np.transpose([(r["prediction"], r["gold"]) for r in grades.predict(rows)])
    expected = np.corrcoef(x, y)[0, 1], stats.spearmanr(x, y).statistic, np.mean((x - y) ** 2)
    assert list(grades.evaluate(rows).values()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("kind", ["classes", "grades"])
def test_an_explanation_is_the_predictions(kind, pair, request, scratch):
    run = request.getfixturevalue(kind)
    [record], (first, second) = run.predict([pair]), run.k_best(*pair, k=2)
    assert (first.prediction, first.score) == (record["prediction"], record["score"])
    assert second.score <= second.free_score == first.score
    for explanation in (first, second):
        assert "other terms" not in explanation.table
        assert explanation.table.to_numpy().sum() == pytest.approx(explanation.score, abs=1e-4)
    assert not list(ElementTree.fromstring(first._repr_html_()).iter("b"))


def test_each_class_has_its_named_weights(classes):
    weights = classes.weights().set_index(["block", "feature", "class"]).sort_index()
    assert weights.loc["global", "bias", "part"]["weight"] == classes.model.scorer.u[-1, 1].item()


def test_only_grades_rank_and_neither_calibrates(classes, grades):
    [ranked] = grades.rank(PAIRS[0][0], [PAIRS[2][1], PAIRS[0][0]], top=1)
    assert ranked["matches"][0]["candidate"] == PAIRS[0][0]
    with pytest.raises(lclr.LCLRError, match="one per class"):
        classes.rank("a", "b")
    with pytest.raises(lclr.LCLRError, match="yes/no"):
        grades.calibrate(BY_GRADE, 0.9)


def test_the_commands_read_a_file_of_either(classes, grades, scratch, capsys):
    shouted = [(a, b, label.upper()) for a, b, label in BY_CLASS]
    for run, rows, clean in ((classes, shouted, BY_CLASS), (grades, BY_GRADE, BY_GRADE)):
        capsys.readouterr()
        assert main(["evaluate", str(run.folder), str(write_pairs(scratch / "in.tsv", rows))]) == 0
        assert json.loads(capsys.readouterr().out) == run.evaluate(clean)


@pytest.mark.parametrize("model", ["transformer", "classifier"])
@pytest.mark.parametrize(("labels", "rows"), [("classes", BY_CLASS), ("graded", BY_GRADE)])
def test_an_encoder_takes_them(model, labels, rows, encoder):
    job = [*CHAIN, f"model={model}", f"model.encoder={encoder}", f"labels={labels}"]
    run = lclr.train([*job, "trainer.optimizer.lr=0.003"], data=rows)
    assert run.metrics["test"][run.metrics["dev_metric"]] > 0.8
    explanation = lclr.load(run.folder).explain(*PAIRS[1])
    assert explanation.score == pytest.approx(run.predict(PAIRS)[1]["score"], abs=1e-4)
    assert "other terms" not in explanation.table


@pytest.mark.parametrize(("labels", "names"), [("classes", ["same", "other"]), ("graded", [1, 0])])
@pytest.mark.parametrize("task", ["transliteration", "answer_selection task.graph=chain"])
def test_tasks_that_rank_under_yes_and_no_take_them_as_given(task, labels, names):
    others = [b for _, b in NAMES[17:] + NAMES[:17]] if "trans" in task else ["xyz"] * len(NAMES)
    rows = [(a, b if "trans" in task else a, names[0]) for a, b in NAMES]
    rows += [(a, b, names[1]) for (a, _), b in zip(NAMES, others, strict=True)]
    run = lclr.train([*f"task={task}".split(), f"labels={labels}", "trainer.epochs=1"], data=rows)
    assert run.metrics["dev_metric"] == {"classes": "accuracy", "graded": "pearson"}[labels]
    assert run.metrics["test"][run.metrics["dev_metric"]] > 0.8


class Sized(TiedPeaks):
    label_kind = lclr.Classes(["small", "large", "never seen"])

    def metrics(self, rows, scores):
        assert scores.shape == (len(rows), 3)
        return super().metrics(rows, scores)


SIZED = [(x, "large" if label else "small") for x, label in two_peaks_rows(80)]


def test_a_task_names_its_own_classes_and_resumes():
    job = ["trainer.epochs=2", "loss=hinge"]
    killed([*job, "checkpoint_seconds=0", "hydra.run.dir=run"], 25, task=Sized(), data=SIZED)
    run = lclr.train(["resume=run"], task=Sized(), data=SIZED)
    assert_same(run, lclr.train(job, task=Sized(), data=SIZED))
    [record] = lclr.load("run", allow=[Sized]).predict([SIZED[0][0]])
    assert list(record["scores"]) == ["small", "large", "never seen"]
    assert "probabilities" not in record


def test_labels_do_not_stick_to_a_task_that_trains_again():
    task = TiedPeaks()
    first = lclr.train(["trainer=two_stage", "labels=classes"], task=task, data=SIZED)
    second = lclr.train(["trainer=two_stage"], task=task, data=two_peaks_rows(80))
    said = [run.predict([[9, 0, 9, 0, 9]])[0]["prediction"] for run in (first, second)]
    assert said == ["large", True]


def test_the_epoch_with_the_least_error_is_kept_under_mse():
    class ByError(TiedPeaks):
        label_kind, dev_metric = lclr.Grades(), "mse"

    rows = [(x, x.max()) for x, _ in two_peaks_rows(60)]
    run = lclr.train(["trainer.epochs=4", "trainer.optimizer.lr=1"], task=ByError(), data=rows)
    history = map(json.loads, (run.folder / "history.jsonl").read_text().splitlines()[1:])
    assert run.metrics["dev"]["mse"] == min(epoch["dev"]["mse"] for epoch in history)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"train": SIZED, "dev": [(SIZED[0][0], "huge")]}, "row 1: unknown class 'huge'"),
        ([(x, "small") for x, _ in SIZED], "onwards: training needs two or more distinct classes"),
        ([(x, 0.5) for x, _ in SIZED], "row 1: .*labels=graded"),
    ],
)
def test_bad_classes_are_named_by_row(data, message):
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.train(["labels=classes"], task=TiedPeaks(), data=data)


@pytest.mark.parametrize("labels", ["classes", "graded"])
def test_a_report_compares_learners_with_intervals(labels, capsys):
    rows = [(x, int(np.digitize(x.max(), [0.8, 1.4]))) for x, _ in two_peaks_rows(200)]
    runs = [
        lclr.train(
            [f"labels={labels}", f"trainer={name}", "trainer.epochs=1", f"hydra.run.dir=s/{name}"],
            task=TiedPeaks(),
            data=rows,
        )
        for name in ("two_stage", "subgradient")
    ]
    capsys.readouterr()
    assert main(["report", "s", "--compare", "two_stage", "subgradient", "--format", "csv"]) == 0
    lines = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [line["metric"] for line in lines] == list(runs[0].metrics["test"])
    for line in (line for line in lines if line["metric"] not in ("spearman", "structure_exact")):
        assert float(line["low"]) < float(line["difference"]) < float(line["high"])
    assert main(["report", "s", "--plot", "s.png"]) == 0
    name, figure = list(runs[1].metrics["test"].items())[-1]
    assert (f"{figure:.3f}" if name == "mse" else f"{100 * figure:.1f}") in capsys.readouterr().out
