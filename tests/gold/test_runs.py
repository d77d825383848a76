"""A task of one's own with gold, from training to every way of using its run."""

import csv
import io
import json
import logging
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import lclr_torch as lclr
from lclr_torch.app.cli import main
from tests.app.test_resume import assert_same, killed
from tests.samples import (
    Sums,
    TiedPeaks,
    TwoPeaks,
    Windows,
    sentence_rows,
    sum_rows,
    two_peaks_rows,
    window_records,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
JOB = ["trainer.epochs=4", "trainer.optimizer.lr=0.03", "trainer.starts=1"]
ONCE = ["trainer.epochs=1", "trainer.starts=1"]
ROWS = window_records(300)
METRICS = [f"structure_{name}" for name in ("precision", "recall", "f1", "exact")]


def without(key, records):
    return [{name: value for name, value in each.items() if name != key} for each in records]


def with_gold_at(function):
    """The labels say nothing of this gold, so only training on it can find it."""
    return [each | {"gold": {"start": [[int(function(np.diff(each["x"])))]]}} for each in ROWS]


class Named(Windows):
    """x is a dict. The gold is the number of a window."""

    dev_metric = "structure_exact"

    def example(self, x):
        assert x.keys() == {"series", "note"}
        return super().example(x["series"])

    def gold_parts(self, x, gold):
        return {"start": [[gold]]}

    def axis_names(self, x, block):
        return [[f"<b>$\\frac{k}$" for k in range(6)]]

    def metrics(self, rows, scores):
        near = [
            abs(row.h["start"].argmax() - row.gold) <= 1 for row in rows if row.gold is not None
        ]
        return super().metrics(rows, scores) | {"near": np.mean(near)}


NAMED = pd.DataFrame(
    {"series": each["x"], "note": "007", "up": each["label"], "at": each["gold"]["start"][0][0]}
    for each in ROWS
)


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    NAMED.to_csv(folder / "rows.csv", index=False)
    data = ["data=files", f"data.train={folder / 'rows.csv'}", "data.fields={label:up,gold:at}"]
    return lclr.train([*JOB, *data, f"hydra.run.dir={folder / 'run'}"], task=Named())


def test_the_structure_is_scored_and_picks_the_epoch(named):
    assert list(named.metrics["test"]) == ["accuracy", "f1", "near", *METRICS]
    assert named.metrics["test"]["near"] >= named.metrics["test"]["structure_exact"] > 0.85
    assert named.metrics["dev_metric"] == "structure_exact"
    tags = EventAccumulator(str(named.folder)).Reload().Tags()
    assert {f"dev/{name}" for name in METRICS} <= set(tags["scalars"])
    assert tags["images"] == [f"structures/{k}" for k in (1, 2, 3)]
    records = named.predictions["test"]
    right = [record["parts"] == record["gold_parts"] for record in records]
    assert [record["structure_correct"] for record in records] == right
    assert named.metrics["test"]["structure_exact"] == pytest.approx(np.mean(right))


def test_a_saved_run_remembers_the_roles_of_the_fields(named, scratch, capsys):
    run = lclr.load(named.folder, allow=[Named])
    NAMED[:20].to_json("rows.jsonl", orient="records", lines=True)
    NAMED[:20].drop(columns=["up", "at"]).to_csv("bare.csv", index=False)
    records = run.predict("rows.jsonl")
    assert run.predict(NAMED[:20].to_dict("records")) == records
    assert run.predict("bare.csv") == without("gold", records)
    found = np.mean(
        [r["parts"]["start"] == [[at]] for r, at in zip(records, NAMED["at"][:20], strict=True)]
    )
    assert run.evaluate("rows.jsonl")["structure_f1"] == pytest.approx(found)
    assert list(run.evaluate(NAMED[:20].drop(columns="up"))) == METRICS
    with pytest.raises(lclr.LCLRError, match=r"bare\.csv, line 2: .*needs a label or gold"):
        run.evaluate("bare.csv")


def test_explain_draws_the_structure_beside_the_gold(named, scratch):
    row = NAMED[:1].to_dict("records")[0]
    [grid] = named.explain(row | {"at": 5}).structure
    assert grid.gold.ravel().tolist() == [k == 5 for k in range(6)]
    assert np.argwhere(grid.chosen.ravel()).tolist() == named.predict([row])[0]["parts"]["start"]
    allow = ["--allow", f"{Named.__module__}.Named"]
    for picture in ("why.svg", "why.png", "why.pdf"):
        assert main(["explain", str(named.folder), json.dumps(row), *allow, "--out", picture]) == 0
    assert ElementTree.parse("why.svg").getroot().tag.endswith("svg")
    assert "<b>" not in named.explain(row)._repr_html_().partition("<table>")[2]
    assert named.explain({"series": row["series"], "note": ""}).structure[0].gold is None


@pytest.mark.parametrize("form", ["none", "only gold", "mixed", "examples", "no distribution"])
def test_gold_trains_a_network(form, caplog):
    caplog.set_level(logging.INFO)
    rows, task, job = with_gold_at(np.argmin), Windows(), JOB
    if form == "none":
        job = [*JOB, "labels=none"]
    elif form == "only gold":
        rows = without("label", rows)
    elif form == "mixed":
        rows = [*without("label", rows[:150]), *without("gold", rows[150:])]
    elif form == "no distribution":
        task.space = task.space.lazily(lambda h: [])
        job = [*JOB, "labels=none", "data.train_size=80"]
    else:

        class Carrying(Windows):
            def example(self, x):
                example = super().example(x)
                example.gold = {"start": np.arange(6) == np.diff(x).argmin()}
                return example

        rows, task = without("gold", rows), Carrying()
    run = lclr.train(job, task=task, data=rows)
    assert run.metrics["test"]["structure_exact"] > 0.75
    assert ("accuracy" in run.metrics["test"]) == (form in ("mixed", "examples"))
    assert ("structured hinge" in caplog.text) == (form == "no distribution")
    [record] = run.predict([ROWS[0]["x"]])
    assert ("probability" in record) == (form in ("none", "only gold"))
    if "probability" in record:
        scores = run.model.scorer(task.encode([ROWS[0]["x"]]))[0]["start"]
        assert record.keys() == {"id", "score", "probability", "parts"}
        assert record["probability"] == pytest.approx(scores.softmax(dim=1).max().item())
        assert len(run.errors("test")) == sum(
            not each["structure_correct"] for each in run.predictions["test"]
        )


def test_at_a_weight_of_zero_gold_is_only_scored_and_it_never_reaches_the_scorer():
    class Watched(Windows):
        def build_scorer(self):
            scorer = super().build_scorer()
            scorer.register_forward_pre_hook(lambda _, given: seen.extend(given[0].gold))
            return scorer

    seen = []
    plain = lclr.train(ONCE, task=Windows(), data=without("gold", ROWS))
    scored, trained = (
        lclr.train([*ONCE, f"trainer.gold_weight={weight}"], task=Watched(), data=ROWS)
        for weight in (0, 1)
    )
    assert scored.metrics["objective"] == plain.metrics["objective"]
    assert trained.metrics["objective"] != plain.metrics["objective"]
    assert list(scored.metrics["test"]) == ["accuracy", "f1", *METRICS]
    assert set(seen) == {None}


@pytest.mark.parametrize("job", ["", "labels=none", "labels=none trainer=indirect", "model=sum"])
def test_gold_trains_features_and_what_breaks_the_constraints_is_scored_as_it_is(job):
    rows = [
        {"x": x, "label": label, "gold": {"pick": [[x.argmax()]]}}
        for x, label in two_peaks_rows(60)
    ]
    metrics = lclr.train(job.split(), task=TwoPeaks(), data=rows).metrics["test"]
    assert metrics["structure_exact"] == 0  # the gold has one part, and every structure two
    assert metrics["structure_recall"] == 2 * metrics["structure_precision"] > 0.7


def test_answers_train_with_gold_and_have_a_probability():
    rows = [{"x": x, "label": label} for x, label in sum_rows(60)]
    for each in rows[::2]:
        each["gold"] = {"digit": [[k, np.argmax(digit)] for k, digit in enumerate(each["x"])]}
    run = lclr.train(JOB, task=Sums(), data=rows)
    assert run.metrics["test"]["structure_f1"] == 1
    x = [[0.4, 0.5, 0.1], [0.5, 0.3, 0.2]]
    first, second = run.model.scorer(run.task.encode([x]))["digit"][0].softmax(dim=1).detach()
    [record] = run.predict([x])
    assert record["probability"] == pytest.approx(np.convolve(first, second)[record["prediction"]])


def test_a_job_with_gold_resumes_and_knows_its_gold_again():
    job, rows = ["trainer.epochs=2"], window_records(60, 25)
    killed([*job, "checkpoint_seconds=0", "hydra.run.dir=run"], 25, task=Windows(), data=rows)
    changed = [each | {"gold": {"start": [[0]]}} for each in rows]
    with pytest.raises(lclr.LCLRError, match="the data has changed"):
        lclr.train(["resume=run"], task=Windows(), data=changed)
    resumed = lclr.train(["resume=run"], task=Windows(), data=rows)
    assert_same(resumed, lclr.train(job, task=Windows(), data=rows))


def test_a_report_gives_intervals_for_structures(capsys):
    for weight in (0, 1):
        job = [*JOB, f"trainer.gold_weight={weight}", f"hydra.run.dir=s/{weight}"]
        lclr.train(job, task=Windows(), data=with_gold_at(np.argmin))
    capsys.readouterr()
    compare = ["--rows", "trainer.gold_weight", "--compare", "0", "1"]
    assert main(["report", "s", *compare, "--format", "csv"]) == 0
    lines = {line["metric"]: line for line in csv.DictReader(io.StringIO(capsys.readouterr().out))}
    assert all(float(lines[name]["low"]) > 0 for name in METRICS)


@pytest.mark.parametrize("model", ["linear", "transformer"])
def test_gold_alignments_train_any_model(model, encoder, scratch):
    """The gold links only the word `in`, where an untrained model links every like word."""
    lines = [f"{a.rstrip('.')}\t{b.rstrip('.')}\t3-0\n" for a, b, _ in sentence_rows(40)]
    (scratch / "gold.tsv").write_text("".join(lines))
    job = ["task=paraphrase", "task.graph=chain", "task.edges=false", f"model={model}"]
    job += ["alignments=files", "alignments.train=gold.tsv", "alignments.dev=gold.tsv"]
    job += ["trainer.epochs=3", "trainer.optimizer.lr=0.03"]
    job += [f"model.encoder={encoder}"] if model == "transformer" else []
    scored, trained = (
        lclr.train([*job, f"trainer.gold_weight={weight}"], data=sentence_rows(40))
        for weight in (0, 1)
    )
    assert (scored.spec.anchor, trained.spec.anchor) == (100, 0)
    assert trained.metrics["dev_metric"] == "alignment_f1"
    assert trained.metrics["dev"]["alignment_f1"] > scored.metrics["dev"]["alignment_f1"] + 0.2


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ([[3]], r"the gold is \[\[3\]\].*write Task.gold_parts"),
        ({"begin": [[3]]}, r"names 'begin', and the blocks are \['start'\]"),
        ({"start": [3]}, r"must list indices such as \[\[0\]\]"),
        ({"start": [0, 0, 0, 1, 0, 0]}, "must list indices"),
        ({"start": [[1.5]]}, "must list indices"),
        ({"start": [[6]]}, r"\(6,\), has the index \[6\]"),
        ({"start": [[-1]]}, "count from 0"),
        ({"start": [[1], [1]]}, "lists a part twice"),
    ],
)
@pytest.mark.parametrize("split", ["train", "test"])
def test_bad_gold_is_named_before_training(gold, message, split, monkeypatch):
    monkeypatch.setattr("lclr_torch.learning.driver.Driver.run", None)
    data = dict.fromkeys(("train", "dev", "test"), ROWS[:9])
    data[split] = [*ROWS[:4], ROWS[4] | {"gold": gold}]
    with pytest.raises(lclr.LCLRError, match=f"row 5: .*{message}"):
        lclr.train(ONCE, task=Windows(), data=data)


@pytest.mark.parametrize(
    ("job", "rows", "message"),
    [
        ("labels=none", without("gold", ROWS), r"row \d+: the row has no gold.*data.fields"),
        ("labels=none trainer.gold_weight=0", ROWS, "no labels to train on"),
        ("trainer.gold_weight=-1", ROWS, "gold_weight must be"),
        ("labels=none loss=hinge", ROWS, "use loss=gold"),
        ("data.fields={gold:evidence}", ROWS, "no row has that field"),
        ("", [*ROWS[:20], {"x": ROWS[0]["x"]}], "row 21: the row is unlabelled"),
    ],
)
def test_a_job_with_nothing_to_learn_from_is_refused(job, rows, message):
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.train(job.split(), task=Windows(), data=rows)


def test_an_example_with_bad_gold_or_none_is_refused():
    class Misshapen(TiedPeaks):
        def example(self, x):
            example = super().example(x)
            example.gold = {"pick": np.ones(4)}
            return example

    with pytest.raises(lclr.LCLRError, match=r"row \d+: 'pick' needs the shape \(5,\)"):
        lclr.train([], task=Misshapen(), data=two_peaks_rows(20))
    with pytest.raises(lclr.LCLRError, match="needs gold structures"):
        lclr.train(["trainer=indirect"], task=TwoPeaks(), data=two_peaks_rows(20))
