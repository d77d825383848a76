"""A time limit that comes before HiGHS has any structure still leaves an allowed one."""

import cvxpy as cp
import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.spaces.structures.cycles import cycles_of
from tests import oracles

NO_TIME = 1e-9


SPACES = {
    "tour": (lclr.spaces.tour(6), oracles.all_tours(6)),
    "tree": (lclr.spaces.dependency_tree(4), oracles.all_trees(4)),
    "projective": (lclr.spaces.dependency_tree(4, True, True), oracles.all_trees(4, True, True)),
    "tagging": (lclr.spaces.tagging(4, 3), oracles.all_taggings(4, 3)),
    "segmentation": (lclr.spaces.segmentation(6, 3), oracles.all_segmentations(6, 3)),
    "matching": (lclr.spaces.matching(3, 4), oracles.all_matchings(3, 4)),
    "links": (lclr.spaces.links(3, 3, 2, 2), oracles.all_links(3, 3, 2, 2)),
}


@pytest.mark.parametrize("has_rules", [False, True])
@pytest.mark.parametrize("name", SPACES)
def test_any_structure_will_do(name, has_rules):
    (space, structures), rng = SPACES[name], np.random.default_rng(0)
    scores = rng.normal(size=space.n_parts)
    if has_rules:
        inside, block = structures[-2], next(iter(space.blocks))
        weights = rng.integers(0, 3, space.blocks[block])
        sums = structures[:, : weights.size] @ weights.ravel()
        space = space.where(lambda h: [cp.sum(cp.multiply(weights, h[block])) == sums[-2]])
        scores[(inside == 0) & (rng.random(len(scores)) < 0.3)] = -np.inf
        structures = structures[sums == sums[-2]]
    lclr.ILPLayer("highs")(torch.tensor(scores), space)  # compiles
    best = lclr.ILPLayer("highs", time_limit=NO_TIME)(torch.tensor(scores), space)
    assert (structures == best.flat.numpy()).all(1).any()
    assert best.value > -np.inf


def test_a_long_tour_is_flagged_and_fairly_short():
    points = torch.tensor(np.random.default_rng(0).random((60, 2)))
    distances = torch.cdist(points, points)
    best = lclr.ILPLayer(time_limit=NO_TIME)({"edge": -distances[None]}, lclr.spaces.tour(60))
    [cycle] = cycles_of(best.h["edge"][0].argmax(1).numpy())
    assert len(cycle) == best.flat.sum() == 60
    assert not best.optimal.item()
    assert -best.value < 0.3 * 60 * distances.mean()  # of a random tour's length


def test_k_best_finds_as_many_tours_as_were_asked_for():
    scores = torch.tensor(np.random.default_rng(0).random(60 * 60))
    found = lclr.ILPLayer(time_limit=NO_TIME).k_best(scores, lclr.spaces.tour(60), 3)
    assert [best.flat.sum() for best in found] == [60] * 3
    assert len({best.value.item() for best in found}) == 3
