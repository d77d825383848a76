"""Ranking against long lists, and the threshold for it."""

import json
import shutil
import tracemalloc
from collections import deque
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings

import lclr_torch as lclr
from lclr_torch.app.cli import main
from lclr_torch.learning.models.two_stage import TwoStage, TwoStageSpec
from lclr_torch.pairs.calibration import Outcomes, highest_threshold, lowest_threshold
from lclr_torch.pairs.corpora.cldr import cldr
from lclr_torch.runs.run import predictor_for
from tests.oracles import rngs
from tests.samples import random_model, write_pairs

pytestmark = pytest.mark.slow
CITIES = [tuple(row.x) for row in cldr("he").test]


@pytest.fixture
def own(run, scratch):
    """A copy that may be calibrated."""
    return lclr.load(shutil.copytree(run.folder, "copy"))


@pytest.mark.parametrize("two_stage", [False, True])
@settings(max_examples=5)
@given(rng=rngs)
def test_the_ranking_kernel_equals_the_layer(run, two_stage, rng):
    model = random_model(run.task, int(rng.integers(99)))
    spec = TwoStageSpec() if two_stage else run.spec
    if two_stage:
        model = TwoStage(model.scorer, run.two_stage.heuristic, model.layer)
    queries, candidates = (
        rng.choice(side, n).tolist() for side, n in zip(np.transpose(CITIES), (40, 9), strict=True)
    )
    score = predictor_for(run.task, model, spec)
    expected = score([(a, b) for a in queries for b in candidates]).reshape(40, 9)
    assert np.allclose(list(score.score_rows(queries, candidates)), expected, atol=1e-4)


def test_full_names_match_in_any_order(run):
    orders = ["David Levi", "Levi David", "Levi, David", "levi  DAVID"]
    records = run.predict([(a, b) for a in orders for b in ("דוד לוי", "לוי דוד")])
    assert len({round(record["score"], 4) for record in records}) == 1
    assert records[0]["prediction"]
    for ranked in run.rank(orders, ["דן לוין", "לוי דוד", "דוד כהן"], top=1):
        assert ranked["matches"][0]["candidate"] == "לוי דוד"


def test_swapped_sides_are_noticed(run, scratch):
    english, hebrew = np.transpose(CITIES).tolist()
    swapped = list(zip(hebrew, english, strict=True))
    for use in (
        lambda: run.predict(swapped),
        lambda: run.evaluate(swapped),
        lambda: run.explain(*swapped[0]),
        lambda: run.rank(hebrew, english),
        lambda: run.calibrate(swapped, 0.9),
        lambda: lclr.train(data={"train": CITIES, "test": swapped}),
    ):
        with pytest.raises(lclr.LCLRError, match="look swapped"):
            use()


@given(rng=rngs)
def test_the_threshold_is_the_lowest_that_is_precise_enough(rng):
    score, matched = rng.integers(0, 9, 30).astype(float), np.arange(30) < 15
    right, wanted = matched & (rng.random(30) < score / 6), rng.uniform(0.1, 0.6)
    good = [t for t in np.unique(score) if right[score >= t].mean() >= wanted]
    outcomes = Outcomes(score, score, np.where(matched, 2 - right, np.inf))
    if not good:
        with pytest.raises(lclr.LCLRError, match="no threshold"):
            lowest_threshold(outcomes, wanted, 0.5)
        return
    found = lowest_threshold(outcomes, wanted, 0.5)
    assert found["threshold"] == min(good)
    assert found["recall"] == pytest.approx(right[score >= min(good)].sum() / 15)


@given(rng=rngs)
def test_the_threshold_is_the_highest_that_keeps_the_recall(rng):
    gold, rank = rng.integers(0, 9, 20).astype(float), rng.integers(1, 5, 20)
    outcomes, top, wanted = Outcomes(gold + (rank > 1), gold, rank), 3, rng.integers(1, 21) / 20
    recalls = {t: np.mean((gold >= t) & (rank <= top)) for t in np.unique(gold)}
    if not (good := [t for t, recall in recalls.items() if recall >= wanted]):
        with pytest.raises(lclr.LCLRError, match="no threshold gives a recall"):
            highest_threshold(outcomes, wanted, 0.5, top)
        return
    found = highest_threshold(outcomes, wanted, 0.5, top)
    assert (found["threshold"], found["recall"]) == (max(good), recalls[max(good)])


def test_rank_keeps_the_calibrated_recall_and_no_higher_threshold_does(own, scratch, caplog):
    write_pairs(scratch / "known.tsv", CITIES)
    assert main(["calibrate", "copy", "known.tsv", "--recall", "0.9"]) == 0
    run, (queries, listed) = lclr.load("copy"), np.transpose(CITIES).tolist()

    def recall(**options):
        ranked = zip(run.rank(queries, listed, **options), listed, strict=True)
        return np.mean([b in [m["candidate"] for m in each["matches"]] for each, b in ranked])

    assert recall() == pytest.approx(run.calibration["recall"])
    assert recall() >= 0.9 > recall(threshold=run.calibration["threshold"] + 1e-3)
    assert run.evaluate(CITIES)["pair_recall"] == pytest.approx(recall(top=len(listed)))
    recall(top=1)
    assert "set for --top 5" in caplog.text
    for goal in ({}, {"precision": 0.9, "recall": 0.9}):
        with pytest.raises(lclr.LCLRError, match="either a precision or a recall"):
            run.calibrate(CITIES, **goal)


def test_calibrate_reports_what_rank_then_does(own, scratch, capsys):
    rows = [(a, b if k % 5 == 0 else "") for k, (a, b) in enumerate(CITIES)]
    write_pairs(scratch / "known.tsv", rows)
    assert main(["calibrate", "copy", "known.tsv", "--precision", "0.95"]) == 0
    found = json.loads(capsys.readouterr().out)
    ranked = lclr.load("copy").rank([a for a, _ in rows], [b for _, b in rows if b], top=1)
    pairs = zip(ranked, rows, strict=True)
    alarms = [each["matches"][0]["candidate"] == b for each, (_, b) in pairs if each["matches"]]
    assert found["precision"] == pytest.approx(np.mean(alarms))
    assert found["precision"] >= 0.95
    assert found["recall"] == pytest.approx(sum(alarms) / 34)
    assert (found["queries"], found["matched"], found["list_size"]) == (len(rows), 34, 34)
    assert own.calibrate(CITIES, 0.95, candidates=[b for _, b in rows if b]) == found


@pytest.mark.parametrize("side", [1, -1])
def test_every_command_decides_by_the_one_threshold(own, side):
    known = [(a, b) for a, b in CITIES if " " not in a + b][:40]
    queries, listed = map(list, zip(*known, strict=True))
    # Queries that are said to have no match, and have a fair one, lift the threshold above 0.
    least = 0.5 if side > 0 else -np.inf
    rows = [(r["a"], r["b"] if r["score"] > least else "") for r in own.predict(known)]
    share = 0.5 if side > 0 else 1
    threshold = own.calibrate(rows, 0.95, candidates=listed, share=share)["threshold"]
    assert np.sign(threshold) == side
    run = lclr.load(own.folder)
    ranked = run.rank(queries, listed, top=len(listed))
    passed = {(each["query"], match["candidate"]) for each in ranked for match in each["matches"]}
    records = run.predict(list(product(queries, listed)))
    assert {(r["a"], r["b"]) for r in records if r["prediction"]} == passed
    moved = [r for r in records if r["prediction"] != (r["score"] >= 0)]
    explanation = run.explain(moved[0]["a"], moved[0]["b"])
    assert explanation.prediction == (side < 0)
    assert f"threshold of {threshold:+.3f}" in repr(explanation)
    labelled = [(r["a"], r["b"], r["prediction"]) for r in records]
    assert run.evaluate(labelled)["pair_accuracy"] == 1


def test_rarer_matches_need_a_higher_threshold(own):
    common, rare = (own.calibrate(CITIES, 0.9, share=share) for share in (0.5, None))
    assert rare["share"] == 0.02
    assert rare["threshold"] > common["threshold"]
    with pytest.raises(lclr.LCLRError, match="fractions"):
        own.calibrate(CITIES, 95)


@pytest.mark.parametrize("command", ["predict", "rank"])
def test_ten_times_the_rows_need_no_more_memory(run, scratch, command, monkeypatch):
    def peak(copies):
        rows = CITIES * copies
        path = write_pairs(
            scratch / "in.tsv", rows if command == "predict" else [r[:1] for r in rows]
        )
        tracemalloc.start()
        if command == "predict":
            deque(run.stream_predictions(path), maxlen=0)
        else:
            deque(run.screening(*map(run.reader.texts, (path, ["חיפה"])), 1, None), maxlen=0)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    for package in ("runs", "pairs"):
        monkeypatch.setattr(f"lclr_torch.{package}.inference.ROWS_PER_CHECK", 256)
    small = peak(7)
    assert peak(70) < 1.2 * small


@pytest.mark.parametrize("name", ["one.tsv", "one.jsonl", "one.conllu", "one.xml"])
def test_a_file_that_is_one_huge_line_is_refused(run, scratch, name):
    text = "a" * 1_000_000
    (scratch / name).write_text(f"<c><pair><t>{text}</t><h>b</h></pair></c>")
    with pytest.raises(lclr.LCLRError, match=r"line 1.*longer than"):
        run.predict(scratch / name)


def test_a_list_that_lacks_the_known_names_is_refused_with_the_remedy(run):
    with pytest.raises(lclr.LCLRError, match="add the queries' matches to a copy of the list"):
        run.calibrate([("Haifa", "חיפה")], 0.9, candidates=["אילת"])
