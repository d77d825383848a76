import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given
from scipy.special import comb, logsumexp, softmax

import lclr_torch as lclr
from lclr_torch.models.sum import SumModel
from lclr_torch.nn.log_sum import log_sum
from lclr_torch.spaces.batch import SpaceBatch
from tests.oracles import all_matchings, rngs


def draw_alignment(rng):
    """A masked space, and its structures."""
    n, m = rng.integers(0, 5, 2).tolist()
    allowed = rng.random((n, m)) < rng.choice([0.6, 1])
    structures = all_matchings(n, m, monotone=True)
    kept = ~structures[:, : n * m][:, ~allowed.ravel()].any(axis=1)
    return lclr.spaces.monotone_alignment(n, m, allowed), structures[kept]


@given(rngs)
@pytest.mark.slow
def test_the_partition_function_and_marginals_equal_enumeration(rng):
    drawn = [draw_alignment(rng) for _ in range(3)]
    own = [rng.normal(size=space.n_parts) * rng.choice([1, 1, 300]) for space, _ in drawn]
    scores = torch.tensor(np.concatenate(own), requires_grad=True)
    log_z = log_sum(scores, SpaceBatch.of(space for space, _ in drawn))
    log_z.sum().backward()
    totals = [h @ s for (_, h), s in zip(drawn, own, strict=True)]
    marginals = [softmax(total) @ h for (_, h), total in zip(drawn, totals, strict=True)]
    assert log_z.tolist() == pytest.approx(list(map(logsumexp, totals)), rel=1e-12, abs=1e-12)
    assert scores.grad.numpy() == pytest.approx(np.concatenate(marginals), abs=1e-9)


def test_each_alignment_is_counted_once():
    space = lclr.spaces.monotone_alignment(40, 25)
    log_z = log_sum(torch.zeros(space.n_parts), SpaceBatch.of([space]))
    assert log_z.item() == pytest.approx(np.log(comb(65, 25)))


def sum_model(rng):
    scorers = [lclr.LinearScorer({"match": 2}).double() for _ in range(2)]
    for scorer in scorers:
        scorer.load_state_dict({"u": torch.from_numpy(rng.normal(size=3))})
    return SumModel(*scorers, lclr.ILPLayer())


def test_the_value_is_the_log_odds_of_the_joint_distribution():
    rng, h = np.random.default_rng(0), all_matchings(3, 4, monotone=True)
    model, features = sum_model(rng), rng.normal(size=(12, 2))
    batch = lclr.collate([lclr.Example(lclr.spaces.monotone_alignment(3, 4), {"match": features})])
    yes, no = (scorer.u.numpy(force=True) for scorer in (model.scorer, model.against))
    joint = softmax([h[:, :12] @ features @ u[:2] + u[2] for u in (yes, no)])
    best = model(batch)
    assert best.value.sigmoid().item() == pytest.approx(joint[0].sum())
    assert best.flat.tolist() == h[joint[0].argmax()].tolist()
    for label, given_label in zip((True, False), joint, strict=True):
        marginals = model.marginals(batch, label=label).numpy()
        assert marginals == pytest.approx(given_label @ h / given_label.sum())


@pytest.mark.parametrize(
    "space",
    [
        lclr.spaces.matching(2, 2),
        lclr.spaces.graph_matching(2, 2, [(0, 1)], [(0, 1)]),
        lclr.spaces.monotone_alignment(2, 2).where(lambda h: [cp.sum(h["match"]) <= 1]),
    ],
    ids=repr,
)
def test_a_space_with_no_partition_function_is_refused(space):
    batch = lclr.collate([lclr.Example(space, {"match": np.ones((4, 2))})])
    with pytest.raises(lclr.LCLRError, match="adds up all of an example's structures"):
        sum_model(np.random.default_rng(0))(batch)
