import json
import shutil
from itertools import pairwise
from math import exp
from xml.etree import ElementTree

import pytest

import lclr_torch as lclr
from tests.samples import NAMES, TwoPeaks, two_peaks_rows

PAIRS = [("Haifa", "חיפה"), ("Haifa", "לונדון")]


def test_predictions_follow_the_contract(run):
    yes, no = run.predict(PAIRS)
    assert (yes["id"], yes["a"], yes["b"]) == ("1", "Haifa", "חיפה")
    assert (yes["prediction"], no["prediction"]) == (True, False)
    assert yes["probability"] == pytest.approx(1 / (1 + exp(-yes["score"])))
    assert ("f", "פ") in [(yes["tokens_a"][i], yes["tokens_b"][j]) for i, j in yes["alignment"]]
    assert "gold" not in yes
    assert run.predict([(*PAIRS[1], "no")])[0]["gold"] is False


def test_ranking_agrees_with_prediction(run):
    scores = [record["score"] for record in run.predict(PAIRS)]
    (ranked,) = run.rank(["Haifa"], ["לונדון", "חיפה"])
    assert ranked["matches"] == [
        {"candidate": b, "score": pytest.approx(score, abs=1e-5)}
        for (_, b), score in zip(PAIRS, scores, strict=True)
    ]
    assert run.rank("Haifa", ["לונדון", "חיפה"], threshold=0)[0]["matches"] == ranked["matches"][:1]


@pytest.mark.parametrize("pair", PAIRS)
def test_an_explanation_sums_to_the_score(run, pair):
    explanation = run.explain(*pair)
    assert explanation.score == run.predict([pair])[0]["score"]
    assert explanation.table.to_numpy().sum() == pytest.approx(explanation.score, abs=1e-5)


def test_a_users_text_stays_text(run, tmp_path):
    explanation = run.explain("<script>$x$&", "</svg>$\\frac$")
    page = ElementTree.fromstring(explanation._repr_html_())
    assert not [element for element in page.iter() if element.tag.endswith("script")]
    assert any(cell.text.startswith("< ↔") for cell in page.iter("td") if cell.text)
    explanation.save(tmp_path / "picture.svg")
    assert ElementTree.parse(tmp_path / "picture.svg").getroot().tag.endswith("svg")


def test_errors_are_the_rows_that_accuracy_counts_as_wrong(run):
    errors, rows = run.errors("test"), len(run.predictions["test"])
    assert 1 - len(errors) / rows == pytest.approx(run.metrics["test"]["accuracy"])
    assert (errors["rank"] > 1).all()


def test_weights_are_named(run):
    weights = run.weights().set_index(["block", "feature"])["weight"]
    assert weights["global", "bias"] == run.model.scorer.u[-1].item()
    assert weights["match", "same sound"] > 0 > weights["match", "unrelated sound"]


@pytest.fixture
def moved(run, tmp_path):
    return shutil.copytree(run.folder, tmp_path / "moved")


def test_a_moved_run_opens_whole(run, moved):
    loaded = lclr.load(moved)
    assert loaded.predict(PAIRS) == run.predict(PAIRS)
    assert loaded.metrics == run.metrics
    assert loaded.weights().equals(run.weights())
    assert loaded.errors("test").equals(run.errors("test"))
    batch = run.task.encode(PAIRS)
    assert loaded.two_stage(batch).value.equal(run.two_stage(batch).value)


def test_a_model_holds_no_row_and_loads_without_any(scratch):
    rows = [(f"{a}{c.lower()}", f"{b}{d.lower()}") for (a, b), (c, d) in pairwise(NAMES)]
    trained = lclr.train(["trainer.epochs=1"], data=rows)
    for file in trained.folder.glob("*predictions.jsonl"):
        file.unlink()
    left = (file.read_text("latin-1").lower() for file in trained.folder.glob("[!e]*"))
    assert not [a for text in left for a, _ in rows if a.lower() in text]
    loaded, full_names = lclr.load(trained.folder), [("K. Shoda", "Кало Мируне Шода"), *rows]
    assert loaded.predict(full_names) == trained.predict(full_names)
    with pytest.raises(lclr.LCLRError, match="has no dev rows"):
        loaded.errors()


@pytest.mark.parametrize("name", ["model.json", "model.safetensors", "metrics.json"])
def test_a_damaged_run_says_so(moved, name):
    (moved / name).write_bytes((moved / name).read_bytes()[:100])
    with pytest.raises(lclr.LCLRError, match="damaged"):
        lclr.load(moved)


@pytest.mark.parametrize(
    "call",
    [
        lambda run: run.rank("Haifa", ["חיפה"], top=None),
        lambda run: run.rank("Haifa", ["חיפה"], top=1.5),
        lambda run: run.rank("Haifa", ["חיפה"], threshold="0"),
        lambda run: run.calibrate(PAIRS, None),
        lambda run: run.calibrate(PAIRS, 0.9, share="half"),
        lambda run: run.k_best(*PAIRS[0], k="2"),
        lambda run: run.explain(*PAIRS[0], force=3),
        lambda run: lclr.load(None),
        lambda run: lclr.load(run.folder, task="names"),
        lambda run: lclr.train(None),
        lambda run: lclr.train([3]),
        lambda run: lclr.train({"seed": 3}),
        lambda run: lclr.train(config_dir=3),
    ],
)
def test_an_argument_of_the_wrong_type_is_our_error(run, call):
    with pytest.raises(lclr.LCLRError):
        call(run)


def test_a_later_format_is_refused(moved):
    manifest = json.loads((moved / "model.json").read_bytes())
    (moved / "model.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(lclr.LCLRError, match="format version 99"):
        lclr.load(moved)


def test_a_task_of_ones_own_trains_explains_and_loads_only_when_passed_in(scratch):
    rows = two_peaks_rows(200)
    own = lclr.train(
        ["trainer.batch_size=16", "trainer.optimizer.lr=0.1"], task=TwoPeaks(), data=rows
    )
    assert own.metrics["test"]["accuracy"] > 0.85
    assert own.two_stage is own.metrics["two_stage"] is None
    assert list(own.explain([3, 9, 0, 1, 2]).table.index[:2]) == ["pick[1]", "pick[4]"]
    with pytest.raises(lclr.LCLRError, match=r"tests\.samples\.TwoPeaks"):
        lclr.load(own.folder)
    xs = [x for x, _ in rows[:5]]
    assert lclr.load(own.folder, task=TwoPeaks()).predict(xs) == own.predict(xs)


def test_what_if_a_match_were_forced_or_forbidden(run):
    free = run.explain("Haifa", "חיפה")
    forced = run.explain("Haifa", "חיפה", force=[("h", "פ")])
    forbidden = run.explain("Haifa", "חיפה", forbid=[(3, 2)])
    assert "h ↔ פ" in forced.table.index
    assert "f ↔ פ" in free.table.index.difference(forbidden.table.index)
    for answer in (forced, forbidden):
        assert answer.score < answer.free_score == free.score
        assert answer.table.to_numpy().sum() == pytest.approx(answer.score, abs=1e-5)
    assert run.explain("Haifa", "חיפה", force=[("f", "פ")]).score == pytest.approx(free.score)


@pytest.mark.parametrize(
    ("force", "message"),
    [([("a", "ה")], "'a' 2 times"), ([(9, 0)], "no part"), ([(0, 1), (1, 0)], "no allowed")],
)
def test_a_what_if_that_cannot_be_says_why(run, force, message):
    with pytest.raises(lclr.LCLRError, match=message):
        run.explain("Haifa", "חיפה", force=force)


def test_the_k_best_explanations_come_best_first_until_none_is_left(run):
    scores = [each.score for each in run.k_best("ab", "אב", k=9)]
    assert len(scores) == 6  # C(4, 2) monotone alignments
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    "pairs",
    [
        [("Kırık", "קיריק"), ("KIRIK", "קיריק")],
        [("Karimi", "کریمی"), ("Karimi", "كريمي")],
        [("Mark Lee", f"马克{separator}李") for separator in "·・• "],
    ],
)
def test_ways_of_typing_one_name_score_alike(run, pairs):
    assert len({record["score"] for record in run.predict(pairs)}) == 1
    [ranked] = run.rank(pairs[0][0], [b for _, b in pairs])
    assert len({match["score"] for match in ranked["matches"]}) == 1


def test_a_forced_letter_is_folded_as_its_name_is(run):
    forced = run.explain("Kır", "קיר", force=[("ı", "ק")])
    assert forced.score == run.explain("Kır", "קיר", force=[(1, 0)]).score
