import cvxpy as cp
import numpy as np
import pytest
import torch
from scipy.special import softmax

import lclr_torch as lclr
from lclr_torch.learning.models.sum import SumModel
from tests.oracles import all_matchings


def sum_model(rng):
    scorers = [lclr.LinearScorer({"match": 2}).double() for _ in range(2)]
    for scorer in scorers:
        scorer.load_state_dict({"u": torch.from_numpy(rng.normal(size=3))})
    return SumModel(*scorers, lclr.ILPLayer())


def at_most_two(h):
    return [cp.sum(h["match"]) <= 2]


MONOTONE = all_matchings(3, 4, monotone=True)


@pytest.mark.parametrize(
    ("space", "h"),
    [
        (lclr.spaces.monotone_alignment(3, 4), MONOTONE),
        (
            lclr.spaces.monotone_alignment(3, 4).where(at_most_two),
            MONOTONE[MONOTONE[:, :12].sum(1) <= 2],
        ),
        (lclr.spaces.matching(3, 4), all_matchings(3, 4)),
    ],
)
def test_the_value_is_the_log_odds_of_the_joint_distribution(space, h):
    rng = np.random.default_rng(0)
    model, features = sum_model(rng), rng.normal(size=(12, 2))
    batch = lclr.collate([lclr.Example(space, {"match": features})])
    yes, no = (scorer.u.numpy(force=True) for scorer in (model.scorer, model.against))
    joint = softmax([h[:, :12] @ features @ u[:2] + u[2] for u in (yes, no)])
    best = model(batch)
    assert best.value.sigmoid().item() == pytest.approx(joint[0].sum())
    assert best.flat.tolist() == h[joint[0].argmax()].tolist()
    for label, given_label in zip((True, False), joint, strict=True):
        marginals = model.marginals(batch, label=label).numpy()
        assert marginals == pytest.approx(given_label @ h / given_label.sum())


def test_a_space_with_no_distribution_is_refused():
    batch = lclr.collate([lclr.Example(lclr.spaces.matching(30, 30), {"match": np.ones((900, 2))})])
    with pytest.raises(lclr.LCLRError, match="example 0 has no exact distribution"):
        sum_model(np.random.default_rng(0))(batch)
