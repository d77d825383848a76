"""What the variables and parameters of a declaration stand for, and a structure's own lazy rule."""

import pickle
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.spaces.combining.intersections import intersection
from lclr_torch.spaces.structures.taggings import Tagging
from tests import oracles
from tests.oracles import SOLVERS, all_vectors, assert_argmax, assert_distribution

SQUARES = all_vectors(9).reshape(-1, 3, 3)
IS_SYMMETRIC = (SQUARES.transpose(0, 2, 1) == SQUARES).all((1, 2))
PATTERN = np.array([[0, 1, 1], [0, 0, 0], [1, 0, 1]])
ATTRIBUTES = {
    "symmetric": ({"symmetric": True}, IS_SYMMETRIC),
    "diag": ({"diag": True}, (np.eye(3) >= SQUARES).all((1, 2))),
    "sparsity": ({"sparsity": PATTERN.nonzero()}, (SQUARES <= PATTERN).all((1, 2))),
    "bounds": ({"bounds": [0, PATTERN]}, (SQUARES <= PATTERN).all((1, 2))),
    "symmetric and bounds": (
        {"symmetric": True, "bounds": [0, PATTERN]},
        IS_SYMMETRIC & (SQUARES <= PATTERN).all((1, 2)),
    ),
    "nonpos": ({"nonpos": True}, ~SQUARES.any((1, 2))),
}


@pytest.mark.parametrize("declare", [lclr.Space.from_cvxpy, lambda *given: lclr.Family(*given)()])
@pytest.mark.parametrize("name", ATTRIBUTES)
def test_a_block_obeys_its_attributes(name, declare):
    (attributes, holds), rng = ATTRIBUTES[name], np.random.default_rng(0)
    x, y = cp.Variable((3, 3), boolean=True, **attributes), cp.Variable(boolean=True)
    space = declare([x, y], [cp.sum(x[0]) + x[2, 2] <= 2, y == x[2, 0]])
    squares = SQUARES[holds & (SQUARES[:, 0].sum(1) + SQUARES[:, 2, 2] <= 2)]
    structures = np.column_stack([squares.reshape(-1, 9), squares[:, 2, 0]])
    for solver in SOLVERS:
        assert_argmax(lclr.ILPLayer(solver), space, rng.normal(size=10) + 1, structures)
    assert_distribution(space, rng.normal(size=10), structures)


@pytest.mark.parametrize("attribute", ["PSD", "NSD", "hermitian", "complex"])
def test_attributes_that_are_not_linear_are_refused(attribute):
    with pytest.raises(lclr.LCLRError, match=r"linear rows|must be real"):
        lclr.Space.from_cvxpy([cp.Variable((2, 2), boolean=True, **{attribute: True})])


def best_value(space):
    return lclr.ILPLayer()(torch.ones(space.n_parts), space).value.item()


def test_a_family_never_freezes_a_callback():
    x, p = cp.Variable(5, boolean=True), cp.Parameter(name="p", value=1)
    rows = [cp.sum(x) <= cp.CallbackParam(lambda: p.value**2, name="square"), x[0] <= p]
    family = pickle.loads(pickle.dumps(lclr.Family([x], rows)))
    with pytest.raises(lclr.LCLRError, match="'square' needs a value"):
        family(p=2)
    assert best_value(family(p=2, square=4)) == 4
    assert best_value(lclr.Space.from_cvxpy([x], rows)) == 1


@pytest.mark.parametrize("name", ["x", None])
def test_where_knows_the_variable_that_declared_a_block(name):
    x = cp.Variable(4, boolean=True, name=name)
    space = pickle.loads(pickle.dumps(lclr.Space.from_cvxpy([x], [cp.sum(x) <= 3])))
    assert best_value(space.where(lambda h: [cp.sum(x) <= 1])) == 1
    assert best_value(space.where(lambda h: [x[:2] + h[x.name()][2:] <= 1])) == 2


def test_where_knows_the_variables_of_another_rule():
    kept = {}
    space = lclr.spaces.tagging(3, 2).where(lambda h: kept.update(h) or [])
    assert_argmax(
        lclr.ILPLayer(),
        space.where(lambda h: [cp.sum(kept["tag"][:, 0]) == 1]),
        np.arange(14.0),
        oracles.all_taggings(3, 2)[[3, 5, 6]],
    )


def test_where_refuses_variables_that_would_drop_its_rule():
    x, z, other = (cp.Variable(2, boolean=True, name=name) for name in ("x", "z", "other"))
    for space in (lclr.Space.from_cvxpy([x], [x <= z]), lclr.Family([x], [x <= z])()):
        with pytest.raises(lclr.LCLRError, match="'z', an auxiliary variable of an earlier"):
            space.where(lambda h: [cp.sum(z) <= h["x"][0]])
        with pytest.raises(lclr.LCLRError, match="'other', which is no block"):
            space.where(lambda h: [cp.sum(other) <= 1, h["x"][0] <= 1])
        assert best_value(space.where(lambda h: [cp.sum(other) <= 1, h["x"] <= other])) == 1


@dataclass(frozen=True)
class AtMostThree(lclr.extend.Structure):
    @property
    def blocks(self):
        return {"x": (5,)}

    def constraints(self, h):
        return [cp.sum(h["x"]) <= 3]


class Apart(AtMostThree):
    def lazy_cuts(self, h):
        pairs = np.eye(5)[:-1] + np.eye(5)[1:]
        return [({"x": pair}, 1) for pair in pairs if pair @ h["x"] > 1]


class FewFirstTags(Tagging):
    def lazy_cuts(self, h):
        return [({"tag": np.tile([1, 0], (3, 1))}, 1)] if h["tag"][:, 0].sum() > 1 else []


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_structures_lazy_cuts_hold_on_every_route(solver):
    layer, scores = lclr.ILPLayer(solver), torch.tensor([8.0, 16, 1, 2, 4])
    plain, apart = AtMostThree().space(), Apart().space()
    narrowed = apart.where(lambda h: [cp.sum(h["x"][1:]) <= 1])
    spaces = [plain, apart, narrowed, intersection(plain, apart)]
    assert layer(scores.repeat(4), spaces).value.tolist() == [28, 20, 16, 20]
    assert [best.value.item() for best in layer.k_best(scores, apart, 3)] == [20, 18, 16]
    first_tags = {"tag": torch.tensor([[[1.0, 0]] * 3])}
    assert layer(first_tags, FewFirstTags(3, 2).space()).value == 1


@pytest.mark.parametrize("structure", [Apart(), FewFirstTags(3, 2)])
def test_a_structure_with_lazy_cuts_has_no_distribution(structure):
    space = structure.space()
    with pytest.raises(lclr.LCLRError, match="lazy rule"):
        lclr.ILPLayer().distribution(torch.zeros(space.n_parts), space)
