"""The losses on structures, against their formulas over every structure."""

import numpy as np
import pytest
import torch
from scipy.special import logsumexp
from torch.autograd import gradcheck

import lclr_torch as lclr
from lclr_torch.losses import conditional_log_loss, marginal_log_loss, spo_plus, structured_hinge
from tests.nn.test_autograd import DEVICES
from tests.nn.test_distribution import LAYER, SMALL, randn
from tests.oracles import SOLVERS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def by_block(space, vectors, names):
    return {
        name: torch.tensor(vectors[:, space.slices[name]]).view(-1, *space.blocks[name])
        for name in names
    }


def cases():
    """A space, its structures, and the blocks that the target gives."""
    for name, (space, structures) in SMALL.items():
        yield pytest.param(space, structures, list(space.blocks), id=name)
    yield pytest.param(*SMALL["tagging"], ["tag"], id="tags alone")
    yield pytest.param(*SMALL["alignment"], ["delete_b"], id="deletions alone")
    vectors = np.array([[0, 0], [0, 1], [1, 0]], float)  # the free block tempts a solver away
    space = lclr.Space.from_matrices({"given": 1, "free": 1}, [[1, 1]], upper=1)
    yield pytest.param(space, vectors, ["given"], id="rivals")


def given_parts(space, names):
    return np.concatenate([np.arange(space.n_parts)[space.slices[name]] for name in names])


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("space", "structures", "names"), list(cases()))
def test_with_each_structure_as_gold(space, structures, names, solver):
    layer, scores = lclr.ILPLayer(solver), 3 * randn(len(structures), space.n_parts)
    gold, seen = by_block(space, structures, names), structures[:, given_parts(space, names)]
    totals, hamming = scores.numpy() @ structures.T, abs(seen[:, None] - seen).sum(axis=2)
    agreeing = np.where(hamming == 0, totals, -np.inf)
    expected = {
        structured_hinge: (totals + hamming).max(1) - agreeing.max(1),
        conditional_log_loss: logsumexp(totals, 1) - logsumexp(agreeing, 1),
    }
    for loss, values in expected.items():
        assert loss(layer, scores.ravel(), space, gold).numpy() == pytest.approx(values, abs=1e-12)


@pytest.mark.parametrize("temperature", [0, 0.3, 1])
@pytest.mark.parametrize(("space", "structures", "names"), list(cases()))
def test_marginal_log_loss(space, structures, names, temperature):
    scores, parts = randn(len(structures), space.n_parts), given_parts(space, names)
    allowed = np.maximum(structures, np.roll(structures, 1, axis=0)) > 0
    fits = (structures[None, :, parts] <= allowed[:, None, parts]).all(axis=2)
    totals, cooling = scores.numpy() @ structures.T, temperature or 1e-12
    expected = cooling * (
        logsumexp(totals / cooling, 1) - logsumexp(np.where(fits, totals, -np.inf) / cooling, 1)
    )
    found = marginal_log_loss(
        LAYER, scores.ravel(), space, by_block(space, allowed, names), temperature=temperature
    )
    assert found.numpy() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", SMALL)
def test_spo_plus_equals_its_formula_and_bounds_the_regret(name):
    space, structures = SMALL[name]
    s, t = randn(2, 8, space.n_parts).numpy()
    best, decided = (structures[(each @ structures.T).argmax(1)] for each in (t, s))
    expected = ((2 * s - t) @ structures.T).max(1) - ((2 * s - t) * best).sum(1)
    found = spo_plus(LAYER, torch.tensor(s.ravel()), space, by_block(space, t, space.blocks))
    assert found.numpy() == pytest.approx(expected)
    assert (found.numpy() >= (t * (best - decided)).sum(1) - 1e-12).all()


@pytest.mark.parametrize("mask", [-torch.inf, -1e9, torch.finfo(torch.float64).min])
def test_spo_plus_takes_masks(mask):
    space, (s, t) = lclr.Space.from_matrices({"x": 3}, [[1, 1, 1]], 1, 1), torch.eye(3).double()[:2]
    s[2] = t[2] = mask
    spo_plus(LAYER, s.requires_grad_(), space, t).backward()
    assert s.grad.tolist() == [2, -2, 0]


LOSSES = [structured_hinge, conditional_log_loss, marginal_log_loss, spo_plus]


@pytest.mark.parametrize("loss", LOSSES)
def test_gradients_with_padding_and_forbidden_parts(loss):
    batch, tag = [lclr.spaces.tagging(3, 3), lclr.spaces.tagging(1, 2)], randn(2, 3, 3)
    target, tag[0, 1, 0] = torch.eye(3).repeat(2, 1, 1), -torch.inf
    target[1, 1:] = -100  # padding, as labels often have it

    def values(tag, transition):
        return loss(LAYER, {"tag": tag, "transition": transition}, batch, {"tag": target})

    assert gradcheck(values, (tag.requires_grad_(), randn(2, 2, 3, 3, seed=1).requires_grad_()))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("loss", LOSSES)
def test_dtype_and_device_are_kept(loss, device):
    tag, gold = (
        randn(2, 2, 2).to(device, torch.bfloat16),
        torch.eye(2, device=device).expand(2, 2, 2),
    )
    values = loss(LAYER, {"tag": tag}, lclr.spaces.tagging(2, 2), {"tag": gold})
    assert (values.shape, values.dtype, values.device) == ((2,), tag.dtype, tag.device)


@pytest.mark.parametrize("loss", [structured_hinge, conditional_log_loss])
@pytest.mark.parametrize("bad", [[1, 0, 0, 1, 1], [1, 1, 0, 0, 0]], ids=["too heavy", "forbidden"])
def test_gold_outside_the_space_is_refused_by_example(loss, bad):
    scores = torch.tensor([0, -torch.inf, 0, 0, 0]).expand(2, 5)
    with pytest.raises(lclr.InfeasibleError, match="example 1: the gold structure is not in"):
        loss(LAYER, {"item": scores}, SMALL["knapsack"][0], {"item": [[1, 0, 1, 0, 0], bad]})


@pytest.mark.parametrize("temperature", [0, 1])
def test_a_mask_that_leaves_no_structure_is_refused(temperature):
    with pytest.raises(lclr.InfeasibleError, match="example 0: no structure"):
        marginal_log_loss(
            LAYER, torch.zeros(2), lclr.spaces.tagging(1, 2), torch.zeros(2), temperature
        )


def nearest(layer, scores, space, _):
    return lclr.SparseMAP(layer)(scores, space).h["tag"].sin().sum((1, 2))


def entropy(layer, scores, space, _):
    return layer.distribution(scores, space).entropy


@pytest.mark.parametrize("mask", [-1e12, torch.finfo(torch.float32).min])
@pytest.mark.parametrize("loss", [*LOSSES[:3], nearest, entropy])
def test_a_position_that_is_masked_throughout_changes_nothing(loss, mask):
    results = []
    for value in (0, mask):
        tag, gold = randn(1, 3, 2), {"tag": torch.tensor([[[1, 0], [0, 1], [1, 0]]])}
        tag[0, 1] = value
        values = loss(LAYER, {"tag": tag.requires_grad_()}, lclr.spaces.tagging(3, 2), gold)
        results.append((values, *torch.autograd.grad(values, tag)))
    torch.testing.assert_close(*results)
