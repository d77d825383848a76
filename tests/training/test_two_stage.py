"""Two-stage's own rule for ties, and its fit to many examples."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from lclr_torch.learning.learners import two_stage as learner
from lclr_torch.learning.models.two_stage import TwoStage, TwoStageSpec, tie_bonuses
from lclr_torch.pairs.names.task import Transliteration
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences.paraphrase import Paraphrase
from tests.oracles import all_graph_matchings, all_matchings, all_vectors, rngs
from tests.samples import CHINESE, NAMES, prepared, sentence_rows
from tests.training import problems

SOLVERS = "auto", "kernels", "highs"
STAR, CHAIN = [(0, 1), (0, 2), (0, 3)], [(0, 1), (1, 2), (1, 3)]


def two_apart():
    pick = cp.Variable(6, boolean=True, name="pick")
    space = lclr.Space.from_cvxpy([pick], [cp.sum(pick) == 2, pick[1:] + pick[:-1] <= 1])
    h = all_vectors(6)
    return space, h[(h.sum(axis=1) == 2) & (h[:, 1:] + h[:, :-1] <= 1).all(axis=1)]


SPACES = {
    "declared": two_apart,
    "alignment": lambda: (lclr.spaces.monotone_alignment(4, 3), all_matchings(4, 3, monotone=True)),
    "matching": lambda: (lclr.spaces.matching(4, 4), all_matchings(4, 4)),
    "trees": lambda: (
        lclr.spaces.graph_matching(4, 4, STAR, CHAIN),
        all_graph_matchings(4, 4, STAR, CHAIN),
    ),
}


def aligned(space, all_scores, ties="rule", **options):
    """By a heuristic that gives the parts of each example these scores."""
    scorers = (lclr.LinearScorer({}), lclr.LinearScorer({}))
    model = TwoStage(*scorers, lclr.ILPLayer(**options))
    model.ties = ties
    return model.align(lclr.collate([lclr.Example(space, fixed_scores=s) for s in all_scores]))


def assert_same_under_every_solver(task, pairs):
    model, batch = TwoStageSpec().build(task, lclr.ILPLayer()), task.encode(pairs)
    found = []
    for solver in SOLVERS:
        model.layer = lclr.ILPLayer(solver)
        found.append(model.align(batch))
    assert all(best.flat.equal(found[0].flat) for best in found)
    torch.testing.assert_close(
        found[0].value, model.layer(model.heuristic(batch)[0], batch.spaces).value
    )


@pytest.mark.parametrize("kind", SPACES)
@pytest.mark.parametrize("scale", [1e-9, 1, 1e6])
def test_every_solver_gives_the_same_optimum_of_the_heuristic(kind, scale):
    (space, structures), rng = SPACES[kind](), np.random.default_rng(0)
    levels = [[0], [1], [-1], *[[0, 1], [-1, 0], [-2, -1], [-1, 0, 1, 2]] * 5]
    points = np.array([rng.choice(each, space.n_parts) for each in levels])
    first, *others = (aligned(space, scale * points, solver=solver) for solver in SOLVERS)
    assert all(best.flat.equal(first.flat) for best in others)
    h, top = first.flat.numpy().reshape(points.shape), (points @ structures.T).max(axis=1)
    assert (h[:, None] == structures).all(axis=2).any(axis=1).all()
    assert ((h * points).sum(axis=1) == top).all()
    assert first.value.numpy() / scale == pytest.approx(top, abs=1e-5)


@pytest.mark.parametrize("mask", [-1e4, -1e30, -np.inf])
def test_a_mask_does_not_drown_small_differences(mask):
    best = aligned(two_apart()[0], [np.array([mask, 1, 1.001, 0, 1, 1.001])])
    assert best.flat.tolist() == [0, 0, 1, 0, 0, 1]


def test_a_score_that_is_no_number_is_refused_by_its_part():
    with pytest.raises(lclr.LCLRError, match=r"pick\[3\]"):
        aligned(two_apart()[0], [np.array([1, 1, 1, np.nan, 1, 1])])


def test_the_rule_ignores_the_rest_of_the_batch_and_the_workers():
    task = prepared(Transliteration(), [(a, b, None) for a, b in NAMES])
    pairs = [Pair(a, b) for a, b in product(["kkaa", "lolo", "x", "mimimi"], ["ка", "лоло", "мм"])]
    model = TwoStageSpec().build(task, lclr.ILPLayer())
    alone = torch.cat([model.align(task.encode([pair])).flat for pair in pairs])
    model.layer = lclr.ILPLayer("highs", workers=2, warm_start=True)
    assert model.align(task.encode(pairs)).flat.equal(alone)


@pytest.mark.parametrize("names", [NAMES, CHINESE], ids=["letters", "segments"])
@pytest.mark.parametrize("sounds", [True, False])
def test_names_are_aligned_alike_by_every_solver(names, sounds):
    task = prepared(Transliteration(sounds=sounds), [(a, b, None) for a, b in names])
    pairs = [Pair(a + a[-2:], b + b[0]) for (a, _), (_, b) in product(names[::7], names[::5])]
    assert_same_under_every_solver(task, pairs)


@pytest.mark.slow
def test_sentences_are_matched_alike_by_every_solver():
    rows = [("no yes no yes no", "yes yes", True), ("a b b a", "b a a b", False), *sentence_rows(6)]
    task = prepared(Paraphrase(graph="chain"), rows)
    assert_same_under_every_solver(task, [Pair(a, b) for a, b, _ in rows])


@pytest.mark.parametrize("solver", SOLVERS)
def test_without_the_rule_the_solver_chooses(solver):
    space = lclr.spaces.matching(3, 3)
    scores = torch.ones(space.n_parts) + (torch.arange(space.n_parts) < 9)
    expected = lclr.ILPLayer(solver)(scores, [space]).flat
    assert aligned(space, [scores], "solver", solver=solver).flat.equal(expected)


def test_the_bonuses_are_those_that_saved_runs_were_trained_with():
    assert tie_bonuses("match", 3) == pytest.approx([9.983399e-6, 7.016597e-6, 9.539162e-7], 1e-6)


@pytest.mark.slow
def test_training_gives_the_same_weights_under_either_solver(scratch):
    names = [(a + a[-1], b) for a, b in NAMES[::3]]
    job = ["trainer=two_stage", "task.negatives=3", "task.mined=1"]
    auto, highs = (lclr.train([*job, f"solver={name}"], data=names) for name in ("auto", "highs"))
    assert auto.model.scorer.u.equal(highs.model.scorer.u)


@pytest.mark.parametrize("loss", problems.LOSSES)
@settings(max_examples=2)
@given(rng=rngs)
def test_the_fit_to_many_examples_reaches_cvxpys_optimum(loss, rng):
    rows = problems.draw_rows(rng)
    scorer, heuristic = (problems.draw_model(rng).scorer for _ in range(2))
    model = TwoStage(scorer, heuristic, lclr.ILPLayer())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learner, "_MOST_FOR_LIBLINEAR", 0)
        [(reached, _)] = problems.rounds(
            learner.TwoStageLearner(C=2), model, problems.batches_of(rows), loss
        )
    w = heuristic.u.numpy()
    z = np.array([(2 * row.label - 1) * row.x.phi[row.x.scores(w).argmax()] for row in rows])
    least, _ = problems.minimum(lambda u: 2 * cp.sum(problems.CVXPY_LOSSES[loss](-z @ u)))
    assert reached == pytest.approx(least, rel=2e-4)


@pytest.mark.slow
def test_both_fits_agree_after_mining(scratch, monkeypatch):
    job = ["trainer=two_stage", "task.negatives=3", "task.mined=1", "loss=squared_hinge"]
    few = lclr.train(job, data=NAMES).model.scorer.u
    monkeypatch.setattr(learner, "_MOST_FOR_LIBLINEAR", 0)
    many = lclr.train(job, data=NAMES).model.scorer.u
    assert torch.cosine_similarity(few, many, dim=0) > 0.99
