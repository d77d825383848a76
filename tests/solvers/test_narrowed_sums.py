"""Where a space is too wide for its sums, an example's own scores may narrow it."""

from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy.special import logsumexp, softmax

import lclr_torch as lclr
from lclr_torch.solvers import by_diagram
from lclr_torch.solvers.sums import Sums
from lclr_torch.spaces.batch import SpaceBatch
from tests.oracles import rngs

LAYER, N, FREE, NODES = lclr.ILPLayer(), 24, 5, 3000
ROWS = np.vstack([np.kron(np.eye(N), np.ones(N)), np.kron(np.ones(N), np.eye(N))])
WIDE = lclr.Space.from_matrices({"x": (N, N)}, ROWS, 1, 1)
MASKS = [-np.inf, -1e4, -1e9, torch.finfo(torch.float32).min, torch.finfo(torch.float64).min]


def draw_few(rng):
    """The permutations that differ from one in only a few places, as (structures, parts)."""
    orders, free = np.tile(rng.permutation(N), (120, 1)), rng.choice(N, FREE, replace=False)
    orders[:, free] = list(permutations(orders[0, free]))
    return np.eye(N)[orders].reshape(len(orders), -1)


def distribution(scores, **options):
    return LAYER.distribution(torch.as_tensor(scores).ravel(), WIDE, max_nodes=NODES, **options)


@settings(max_examples=20)
@given(rngs)
def test_masks_of_any_size_narrow_the_space(rng):
    structures, scores = [draw_few(rng) for _ in range(2)], rng.normal(size=(2, N * N))
    masks = rng.choice(rng.choice(MASKS, rng.integers(1, 3)), scores.shape)
    masked = np.where([few.any(axis=0) for few in structures], scores, masks)
    p = distribution(masked, approximate=rng.random() < 0.5)
    assert p.exact.all()
    for k, few in enumerate(structures):
        assert p.log_partition[k].item() == pytest.approx(logsumexp(few @ scores[k]))
        assert p.marginals["x"][k].ravel().tolist() == pytest.approx(softmax(few @ scores[k]) @ few)
    assert p.log_prob(p.sample(2)).isfinite().all()


def test_a_mask_that_every_structure_needs_is_kept():
    few, scores = draw_few(rng := np.random.default_rng(0)), rng.normal(size=N * N)
    masked = np.where(few.any(axis=0), scores, -1e30)
    masked[:N] -= 1e6
    p = distribution(masked)
    assert p.log_partition.item() + 1e6 == pytest.approx(logsumexp(few @ scores))
    assert p.marginals["x"].ravel().tolist() == pytest.approx(softmax(few @ scores) @ few)


def test_a_penalty_that_other_scores_could_outweigh_is_no_mask():
    scores = np.where(np.eye(N), -1000.0, -12_345.0)  # the diagonal is still the best, narrowly
    with pytest.raises(lclr.LCLRError, match="example 0 has no exact distribution"):
        distribution(scores)


@settings(max_examples=10)
@given(rngs)
def test_required_parts_narrow_the_space(rng):
    few, scores = draw_few(rng), rng.normal(size=N * N)
    sums = Sums(SpaceBatch([WIDE]), "a", NODES, required=few.all(axis=0))
    log_z, marginals, *_ = sums.partition(scores)
    assert log_z.item() == pytest.approx(logsumexp(few @ scores))
    assert marginals == pytest.approx(softmax(few @ scores) @ few)


def test_the_example_that_stays_wide_is_named():
    scores = np.stack([np.where(np.eye(N), 0, -np.inf), np.zeros((N, N))])
    with pytest.raises(lclr.LCLRError, match="example wide has no exact distribution: "):
        distribution(scores, ids=["narrow", "wide"])


@pytest.mark.parametrize(("share", "tries"), [(0.1, 0), (0.6, 1)])
def test_with_an_estimate_at_hand_a_mask_gets_at_most_one_brief_try(monkeypatch, share, tries):
    budgets = []

    def refuse(space, max_nodes):
        budgets.extend([] if space.allowed is None else [max_nodes])
        return "it is too wide"

    monkeypatch.setattr(by_diagram, "diagram_with_mask", refuse)
    scores = torch.tensor(np.where(np.random.default_rng(0).random(N * N) < share, -np.inf, 0))
    assert not LAYER.distribution(scores.repeat(4), WIDE, approximate=True).exact.any()
    assert budgets == [20_000] * tries


def test_with_an_estimate_at_hand_clues_still_keep_an_example_exact():
    scores = torch.zeros(N, N, dtype=torch.float64)
    scores[FREE:] = torch.eye(N)[FREE:].log()
    p = LAYER.distribution(scores.ravel(), WIDE, approximate=True)
    assert p.exact.item()
    assert p.log_partition.item() == pytest.approx(np.log(120))
