"""Names whose one letter stands for several of the other script."""

from itertools import product, starmap
from types import MappingProxyType

import numpy as np
import pytest
from hypothesis import given, settings

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.learning.models.linear import LinearSpec
from lclr_torch.learning.models.two_stage import TwoStageSpec
from lclr_torch.pairs.names.task import Transliteration
from lclr_torch.pairs.pair import Pair
from lclr_torch.runs.run import predictor_for
from tests.oracles import rngs
from tests.samples import CHINESE, NAMES, random_model


def prepared(pairs, **options):
    task = Transliteration(**options)
    task.prepare([Row(Pair(*pair)) for pair in pairs], np.random.default_rng(0))
    return task


@pytest.fixture(scope="module")
def chinese(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chinese")
    lclr.train(["trainer.epochs=2", f"hydra.run.dir={folder}"], data=CHINESE)
    return lclr.load(folder)


@pytest.mark.parametrize(
    ("pairs", "longest", "mined"),
    [(NAMES, (1, 1), 0), (CHINESE, (5, 1), 10), ([(b, a) for a, b in CHINESE], (1, 5), 10)],
)
def test_the_lengths_and_the_mining_follow_the_data(pairs, longest, mined):
    task = prepared(pairs)
    assert (task.state()["longest"], task.mined) == (longest, mined)
    assert not prepared(pairs, mined=0).capabilities.mines


def test_the_heuristic_follows_the_lengths_unless_a_subclass_has_its_own():
    class Custom(Transliteration):
        heuristic = MappingProxyType({"match": {"same sound": 2.0}})

    assert "2 ↔ 1 letters" in prepared(CHINESE).heuristic["match"]
    task = Custom(longest=[2, 1])
    task.restore(prepared(CHINESE).state())
    assert task.heuristic == Custom.heuristic


@pytest.mark.parametrize("longest", [4, [4], [0, 1], [9, 1], [2.0, 1], "41"])
def test_bad_lengths_are_refused(longest):
    with pytest.raises(lclr.LCLRError, match=r"task\.longest must be two lengths"):
        Transliteration(longest=longest)


@pytest.mark.slow
@pytest.mark.parametrize("longest", [(1, 1), (4, 1), (1, 3), (2, 2)])
@pytest.mark.parametrize("sounds", [True, False])
@pytest.mark.parametrize("ties", [None, "rule", "solver"])
@settings(max_examples=2)
@given(rng=rngs)
def test_the_ranking_kernel_equals_the_layer(longest, sounds, ties, rng):
    task = prepared(CHINESE, longest=longest, sounds=sounds)
    model, spec = random_model(task, int(rng.integers(99))), LinearSpec()
    if ties:
        spec = TwoStageSpec()
        model = spec.around(model.scorer, task, model.layer)
        model.ties = ties
    queries, candidates = (
        ["".join(rng.choice(list(letters), rng.integers(1, 8))) for _ in range(count)]
        for letters, count in (("kalominsh", 35), ("卡洛米山东", 7))
    )
    score = predictor_for(task, model, spec)
    expected = score(list(starmap(Pair, product(queries, candidates)))).reshape(35, 7)
    assert np.allclose(list(score.score_rows(queries, candidates)), expected, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("longest", [(1, 1), (2, 2)])
def test_the_ranking_kernel_scales_the_bonuses_as_two_stage_does(longest):
    """This heuristic's leads are about as small as the bonuses, so their unit decides."""
    task, spec = prepared(NAMES, longest=longest), TwoStageSpec()
    model = spec.around(random_model(task).scorer, task, lclr.ILPLayer())
    names = task.features["match"]
    model.heuristic.u.zero_()
    model.heuristic.u[names.index("same sound")] = 1
    model.heuristic.u[names.index("any ↔ any")] = 2**-18
    (queries, candidates), score = zip(*NAMES[::2], strict=True), predictor_for(task, model, spec)
    expected = score(list(starmap(Pair, product(queries, candidates)))).reshape(len(queries), -1)
    assert np.allclose(list(score.score_rows(queries, candidates)), expected, atol=1e-4)


@pytest.mark.slow
def test_a_character_is_linked_to_all_of_its_letters(chinese):
    [record] = chinese.predict([("Shanka", "山卡")])
    assert record["alignment"] == [[0, 0], [1, 0], [2, 0], [3, 0], [4, 1], [5, 1]]
    explanation = chinese.explain("Shanka", "山卡")
    assert {"shan ↔ 山", "ka ↔ 卡"} < set(explanation.table.index)
    assert explanation.table.to_numpy().sum() == pytest.approx(record["score"], abs=1e-4)


@pytest.mark.slow
def test_a_link_can_be_forced_into_a_segment_or_out_of_it(chinese):
    forced = chinese.explain("Shanka", "山卡", force=[("n", "卡")])
    forbidden = chinese.explain("Shanka", "山卡", forbid=[("n", "山")])
    assert (3, 1) in forced.structure.links
    assert (3, 0) not in forbidden.structure.links
    assert forced.score <= forbidden.score < forced.free_score


@pytest.mark.slow
def test_a_learner_that_cannot_mine_takes_segments_without_mining(scratch):
    run = lclr.train(["trainer=alternating", "trainer.epochs=2"], data=CHINESE)
    assert run.metrics["test"]["accuracy"] == 1
