"""Gradients through h, and the k best structures, against enumeration."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from tests.oracles import SOLVERS, all_matchings, rngs

SPACE, STRUCTURES = lclr.spaces.matching(2, 2), torch.from_numpy(all_matchings(2, 2))
SCORES = torch.tensor([0.8, 0.3, -0.2, 0.5, 0.1, 0.0, -0.3, 0.2], dtype=torch.float64)
NOISE = 0.7


def finite_differences(of_values):
    """The gradient of the mean over noise of a function of all structures' values."""
    noise = NOISE * torch.randn(400_000, len(SCORES), generator=torch.Generator().manual_seed(1))

    def smoothed(scores):
        return of_values((scores + noise) @ STRUCTURES.T).mean()

    steps = 0.1 * torch.eye(len(SCORES))
    return torch.stack([(smoothed(SCORES + e) - smoothed(SCORES - e)) / 0.2 for e in steps])


def perturbed(samples=40_000):
    torch.manual_seed(0)
    scores = SCORES.clone().requires_grad_()
    return scores, lclr.PerturbedILP(samples=samples, noise=NOISE)(scores, [SPACE])


def test_the_perturbed_value_has_the_gradient_of_the_smoothed_value():
    scores, best = perturbed()
    best.value.backward()
    expected = finite_differences(lambda values: values.max(dim=1).values)
    assert torch.allclose(scores.grad, expected, atol=0.01)
    assert torch.allclose(best.flat, expected, atol=0.01)


def test_the_perturbed_structure_has_the_gradient_of_the_smoothed_structure():
    (scores, best), costs = perturbed(), torch.linspace(-1, 1, len(SCORES)).double().square()
    (best.flat @ costs).backward()
    expected = finite_differences(lambda values: (STRUCTURES @ costs)[values.argmax(dim=1)])
    assert expected.abs().max() > 0.05
    assert torch.allclose(scores.grad, expected, atol=0.01)


def test_the_interpolated_gradient_is_the_step_to_the_better_structure():
    scores, costs = SCORES.clone().requires_grad_(), torch.eye(len(SCORES)).double()[0]
    best = lclr.InterpolatedILP(strength=4)(scores, [SPACE])
    (best.flat @ costs).backward()
    here, better = (STRUCTURES[(STRUCTURES @ s).argmax()] for s in (SCORES, SCORES - 4 * costs))
    assert torch.equal(best.flat, here)
    assert torch.equal(scores.grad, (here - better) / 4)
    assert scores.grad.any()


@pytest.mark.parametrize("kind", [lclr.PerturbedILP, lclr.InterpolatedILP])
def test_padded_scores_learn_a_target_structure_in_batched_solves(kind, monkeypatch):
    torch.manual_seed(0)
    spaces, target = [lclr.spaces.matching(3, 3), lclr.spaces.matching(1, 2)], torch.zeros(2, 3, 3)
    target[0, [0, 1], [2, 0]] = target[1, 0, 1] = 1
    scores, outside = torch.randn(2, 3, 3, requires_grad=True), torch.zeros(2, 3, 3)
    outside[1, 1:], outside[0, 2, 2] = torch.nan, -torch.inf
    wrapper, optimizer, calls = kind(), torch.optim.Adam([scores], lr=0.2), []
    wrapper.layer.register_forward_hook(lambda *_: calls.append(1))
    for _ in range(60):
        optimizer.zero_grad()
        (wrapper({"match": scores + outside}, spaces).h["match"] - target).square().sum().backward()
        optimizer.step()
    assert torch.equal(lclr.ILPLayer()({"match": scores + outside}, spaces).h["match"], target)
    assert len(calls) <= 2 * 60


@pytest.mark.parametrize("solver", SOLVERS)
@settings(max_examples=15)
@given(rng=rngs)
def test_k_best_equals_enumeration(solver, rng):
    shapes, k = rng.integers(1, 4, (2, 2)).tolist(), 6
    spaces = [lclr.spaces.matching(*shapes[0]), lclr.spaces.monotone_alignment(*shapes[1])]
    listed = [all_matchings(*shapes[0]), all_matchings(*shapes[1], monotone=True)]
    scores = [rng.normal(size=space.n_parts).round(rng.integers(2)) for space in spaces]
    found = lclr.ILPLayer(solver).k_best(torch.from_numpy(np.concatenate(scores)), spaces, k)
    for number, (structures, example_scores) in enumerate(zip(listed, scores, strict=True)):
        expected = [*np.sort(structures @ example_scores)[::-1], *[-np.inf] * k][:k]
        assert [best.value[number].item() for best in found] == pytest.approx(expected)
        chosen = {
            tuple(b.flat[b.offsets[number] : b.offsets[number + 1]].tolist())
            for b in found[: len(structures)]
        }
        assert len(chosen) == min(k, len(structures))
        assert chosen <= set(map(tuple, structures))
