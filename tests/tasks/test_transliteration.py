import tracemalloc
from collections import Counter
from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.pairs.inference import in_tiles
from lclr_torch.pairs.names.task import Transliteration
from lclr_torch.pairs.names.views import VIEWS
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text import sounds
from tests.samples import NAMES

ROWS = [Row(Pair(*pair)) for pair in NAMES]


def prepared(rows=ROWS, **options):
    task = Transliteration(**options)
    return task, task.prepare(rows, np.random.default_rng(0))


def test_compiled_features_are_those_that_the_entries_define():
    task, _ = prepared()
    pairs = [Pair("kalo", "кало"), Pair("sho-q", "ж"), Pair("m", "шо ми")]
    rows = task.encode(pairs).features["match"].toarray()
    cells = [(a, b, i, j) for a, b in pairs for i, j in product(range(len(a)), range(len(b)))]
    for row, (a, b, i, j) in zip(rows, cells, strict=True):
        keys_a, keys_b = (
            {v: view(name)[k] for v, view in VIEWS.items()} for name, k in [(a, i), (b, j)]
        )
        expected = Counter(
            entry.name
            for entry in task.state()["entries"]["match"]
            if (keys_a[entry.view_a], keys_b[entry.view_b]) == (entry.key_a, entry.key_b)
        )
        assert {task.features["match"][k]: row[k] for k in row.nonzero()[0]} == expected


def test_a_batch_equals_its_examples_collated():
    task, _ = prepared()
    pairs = [row.x for row in ROWS[::5]]
    fast, slow = task.encode(pairs), lclr.collate([task.example(pair) for pair in pairs])
    assert list(fast.spaces) == list(slow.spaces)
    assert fast.global_features.equal(slow.global_features)
    for block, matrix in fast.features.items():
        assert (matrix != slow.features[block]).nnz == 0


def test_a_right_spelling_is_never_sampled_as_a_negative():
    rows = [*ROWS[:9], Row(Pair("KAKA", "Кага"))]
    _, training = prepared(rows, negatives=8)
    negatives = [row.x for row in training if not row.label]
    assert len(negatives) == 80
    assert {b for a, b in negatives if a == "kaka"}.isdisjoint({"кака", "кага"})


def test_hard_negatives_sound_like_the_pair():
    pairs = [("Marina", "Марина"), ("Otto", "Отто"), ("Zlata", "Злата"), ("Marin", "Марин")]
    _, training = prepared([Row(Pair(*pair)) for pair in pairs], negatives=1, hard_share=1)
    assert (training[4].x, training[7].x) == (("marina", "марин"), ("marin", "марина"))


def test_evaluation_ranks_distinct_candidates_and_accepts_any_right_spelling():
    pairs = [("Ann", "x"), ("ANN", "y"), ("Bo", "z"), ("Cy", "Z")]
    scores = {("ann", "y"): 1, ("bo", "z"): 1}
    evaluation = Transliteration().evaluate(
        [Row(Pair(*pair)) for pair in pairs],
        SimpleNamespace(
            score_rows=partial(in_tiles, lambda xs: np.array([scores.get(x, 0) for x in xs]))
        ),
    )
    assert [verdict["rank"] for verdict in evaluation.verdicts] == [1, 1, 1, 3]
    assert evaluation.metrics == pytest.approx({"accuracy": 2 / 3, "mrr": 7 / 9})


def test_a_few_dev_names_also_rank_the_wrong_spellings_of_training():
    task, _ = prepared(ROWS[:9], negatives=1)
    seen = set()

    def score_rows(names, candidates):
        seen.update(candidates)
        return (np.arange(len(candidates)) for _ in names)

    dev, score = [Row(Pair("Kaka", "Кага")), ROWS[20]], SimpleNamespace(score_rows=score_rows)
    assert task.smooth_accuracy(dev, score) < 0.5
    assert seen == {row.x.b.lower() for row in [*dev, *ROWS[1:9]]}
    assert task.smooth_accuracy([Row(Pair(f"n{k}", "x")) for k in range(250)], score) is None


def test_tiles_cover_every_pair_in_order():
    queries, candidates = [f"{k:030}" for k in range(70)], [f"{k:09}" for k in range(300)]
    rows = in_tiles(
        lambda xs: np.array([1000 * int(a) + int(b) for a, b in xs]), queries, candidates
    )
    assert np.array_equal(list(rows), np.add.outer(1000 * np.arange(70), np.arange(300)))


@pytest.mark.slow
def test_ranking_memory_does_not_grow_with_queries_times_candidates():
    def peak(count):
        names = [f"{k:010}" for k in range(count)]
        tracemalloc.start()
        for _ in in_tiles(lambda xs: np.zeros(len(xs)), names, names):
            pass
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(800) < 4 * peak(200)


def test_the_score_ignores_how_a_name_was_typed(run):
    typed = [("Bogotá", "בוגוטה"), (" BOGOTA\u0301", "\u200fבּוֹגוֹטָה ")]
    clean, other = run.predict(typed)
    assert (clean["score"], clean["alignment"]) == (other["score"], other["alignment"])


def test_letters_unseen_in_training_still_have_their_sound(run):
    ranked = run.rank(["Moskva"], ["東京😀", "Берлин", "Москва"], top=1)
    assert ranked[0]["matches"][0]["candidate"] == "Москва"


@pytest.mark.parametrize(
    ("name", "message"),
    [("\u200f", "empty"), ("x" * 129, "at most 128"), ("x" * 10**6, "at most")],
    ids=["invisible", "long", "huge"],
)
def test_names_past_the_limits_are_refused_by_row(run, name, message):
    with pytest.raises(lclr.LCLRError, match=f"line 2: .*{message}"):
        run.predict([("Rome", "רומא"), (name, "רומא")])


@pytest.mark.slow
def test_without_sounds_nothing_is_romanised(scratch, monkeypatch):
    monkeypatch.setattr(sounds, "anyascii", None)
    sounds.sound.cache_clear()
    job = ["task.sounds=false", "task.mined=2", "trainer.epochs=2", "hydra.run.dir=run"]
    monkeypatch.setattr("lclr_torch.reporting.dashboard.Dashboard.epoch", lambda *_: None)
    assert lclr.train(job, data=NAMES).metrics["test"]["accuracy"] == 1
    run = lclr.load("run")
    [record], [ranked] = run.predict([NAMES[9]]), run.rank(NAMES[9][0], NAMES[9][1])
    assert ranked["matches"][0]["score"] == pytest.approx(record["score"], abs=1e-5)
    guess = run.two_stage(run.task.encode([Pair("abcd", "dcba")])).h["match"][0]
    assert guess.tolist() == np.eye(4).tolist()


@pytest.mark.slow
def test_two_stage_mines_as_a_learner_and_as_a_start(scratch):
    job = ["data.train_size=150", "task.negatives=2", "task.hard_share=0", "trainer.epochs=1"]
    plain, mined, start = (
        lclr.train([*job, *own.split()])
        for own in ("trainer=two_stage", "trainer=two_stage task.mined=2", "task.mined=2")
    )
    assert start.two_stage.scorer.u.equal(mined.model.scorer.u)
    assert mined.metrics["test"]["mrr"] > plain.metrics["test"]["mrr"]
