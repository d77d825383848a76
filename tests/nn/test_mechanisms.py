"""What nn offers the framework: the layout, known gradients, the hinge and the k best."""

from itertools import islice

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import lclr_torch as lclr
from lclr_torch.nn.by_example import sum_by_example
from lclr_torch.nn.known_gradient import with_gradient
from lclr_torch.nn.layout import Layout
from lclr_torch.nn.losses import loss_augmented
from lclr_torch.solvers.k_best import next_best
from lclr_torch.spaces.batch import SpaceBatch
from tests.nn.test_distribution import LAYER, SMALL, randn

SPACES = SpaceBatch([lclr.spaces.tagging(1, 2), lclr.spaces.tagging(3, 2)])
# Each has a shape, and makes scores of a tensor of that shape.
FORMS = {
    "flat": ((SPACES.n_parts,), lambda tensor: tensor),
    "padded": ((2, 4, 2), lambda tensor: {"tag": tensor}),
}


def test_a_layout_pads_what_it_flattened():
    tag = randn(2, 4, 2).float()
    layout = Layout.of({"tag": tag}, SPACES, ["a", "b"])
    flat = layout.flatten({"tag": tag})
    assert flat.tolist() == [*tag[0, 0].tolist(), *tag[1, :3].ravel().tolist(), *[0] * 8]
    assert layout.given_parts().tolist() == [True] * 8 + [False] * 8
    tag[0, 1:] = tag[1, 3:] = 0
    torch.testing.assert_close(layout.unflatten(flat), [tag])
    twice = layout.repeated(2)
    torch.testing.assert_close(twice.unflatten(flat.repeat(2)), [tag.repeat(2, 1, 1)])
    assert twice.ids == ["a", "b", "a", "b"]


@pytest.mark.parametrize("spaces", [SPACES, SpaceBatch([SPACES[1]] * 2)], ids=["ragged", "alike"])
def test_a_sum_by_example_keeps_further_axes(spaces):
    flat = randn(spaces.n_parts, 3)
    expected = torch.stack([parts.sum(dim=0) for parts in spaces.split(flat)])
    torch.testing.assert_close(sum_by_example(flat, spaces), expected)


@pytest.mark.parametrize("form", FORMS)
def test_a_known_gradient_with_a_gradient_gives_the_hessian(form):
    shape, as_scores = FORMS[form]

    def cubes(tensor):
        layout = Layout.of(scores := as_scores(tensor), SPACES)
        flat = layout.flatten(scores)
        return with_gradient(
            sum_by_example(flat.detach() ** 3, SPACES), 3 * flat**2, scores, layout
        )

    x = randn(*shape).requires_grad_()
    assert gradcheck(cubes, x, check_forward_ad=True)
    assert gradgradcheck(cubes, x)
    expected = torch.autograd.functional.hessian(lambda tensor: cubes(tensor).sum(), x)
    torch.testing.assert_close(torch.func.hessian(cubes)(x).sum(dim=0), expected)


@pytest.mark.parametrize("form", FORMS)
def test_the_layer_and_its_losses_have_a_forward_mode(form):
    shape, as_scores = FORMS[form]
    gold = LAYER(randn(SPACES.n_parts, seed=1), SPACES).h

    def values(tensor):
        scores = as_scores(tensor)
        hinge = lclr.losses.structured_hinge(LAYER, scores, SPACES, gold)
        return LAYER(scores, SPACES).value, lclr.SparseMAP()(scores, SPACES).value, hinge

    assert gradcheck(values, randn(*shape).requires_grad_(), check_forward_ad=True)


@pytest.mark.parametrize("name", SMALL)
def test_the_loss_augmented_rival_equals_enumeration(name):
    space, structures = SMALL[name]
    scores, costs = randn(space.n_parts).requires_grad_(), randn(space.n_parts, seed=1).numpy()
    totals, layout = structures @ (scores.detach().numpy() + costs), Layout.of(scores, space)
    assert loss_augmented(LAYER, scores, layout, costs).value.item() == pytest.approx(totals.max())
    rival = loss_augmented(LAYER, scores, layout, costs, structures[1] > 0)
    rival.value.backward()
    assert rival.value.item() == pytest.approx(totals.max() - totals[1])
    assert rival.flat.tolist() == structures[totals.argmax()].tolist()
    assert scores.grad.tolist() == (rival.flat.numpy() - structures[1]).tolist()


def test_the_next_best_are_solved_on_demand_until_none_is_left():
    (space, structures), asked = SMALL["tagging"], []
    scores = randn(space.n_parts).numpy()

    def solve(spaces):
        asked.append(spaces)
        best = LAYER.solve(spaces, scores, strict=False)
        return (best.values.item(), best.h) if best.found.all() else None

    first, h = solve(batch := SpaceBatch([space]))
    others = next_best(batch, h, solve)
    values = [first, *islice(others, 2)]
    assert len(asked) == 3
    assert [*values, *others] == pytest.approx(np.sort(structures @ scores)[::-1])
