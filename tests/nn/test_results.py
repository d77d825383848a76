"""Results keep their precision and their proofs, and do not follow later edits of a tensor."""

import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.solvers.outcome import Route

LAYER, SPACE = lclr.ILPLayer(), lclr.spaces.tagging(1, 3)
WRAPPERS = [lclr.SparseMAP, lclr.PerturbedILP, lclr.InterpolatedILP]


def scores():
    return torch.tensor([0.1, 0.5, -0.3, 0.9, 0.2, 0.6], dtype=torch.float64)


def test_a_distribution_ignores_later_edits_of_its_scores():
    def facts(p):
        torch.manual_seed(0)
        return p.entropy, p.log_prob(torch.eye(3)[:2].ravel()), p.sample(20), p.marginals

    p = LAYER.distribution(edited := scores(), SPACE)
    edited.mul_(-30)
    torch.testing.assert_close(facts(p), facts(LAYER.distribution(scores(), SPACE)))


@pytest.mark.parametrize(
    "make",
    [
        lambda tensor: LAYER.distribution(tensor, SPACE).marginals["tag"],
        lambda tensor: lclr.InterpolatedILP(strength=1)(tensor, SPACE).flat,
    ],
    ids=["marginals", "interpolated"],
)
def test_a_gradient_ignores_later_edits_of_the_scores(make):
    edited, kept = scores().requires_grad_(), scores().requires_grad_()
    results = make(edited), make(kept)
    edited.detach().numpy()[:] *= -30
    for result in results:
        result.ravel()[1].backward()
    assert kept.grad.any()
    assert torch.equal(edited.grad, kept.grad)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_h_ignores_an_edit_of_flat(wrapper):
    best = wrapper()(scores(), SPACE)
    before = best.flat.clone()
    best.flat.zero_()
    assert torch.equal(best.h["tag"].ravel(), before)


@pytest.mark.parametrize("form", [torch.tensor, np.array, list, lambda t: torch.tensor(t).int()])
def test_spo_plus_keeps_whole_costs(form):
    true = {"tag": form([[[2**24, 2**24 + 1, 2**24 - 2]]])}
    assert lclr.losses.spo_plus(LAYER, {"tag": torch.zeros(1, 1, 3)}, SPACE, true).tolist() == [3]


@pytest.mark.parametrize(("dtype", "large"), [(torch.bfloat16, 2.0**12), (torch.float32, 2.0**30)])
def test_large_scores_do_not_round_the_noise_or_the_step_away(dtype, large):
    def run(wrapper, level):
        torch.manual_seed(0)
        tensor = torch.full((3,), level, dtype=dtype, requires_grad=True)
        h = wrapper(tensor, SPACE).flat
        (h * h.detach()).sum().backward()
        return h, tensor.grad

    for wrapper in (lclr.PerturbedILP(samples=64), lclr.InterpolatedILP(strength=1)):
        torch.testing.assert_close(run(wrapper, large), run(wrapper, 0.0))


class CutShort(lclr.ILPLayer):
    """Its first solve ends as if the time limit had stopped the last example."""

    has_stopped = False

    def __init__(self, finds=True):
        super().__init__()
        self.finds = finds

    def solve(self, *arguments, strict=True):
        best = super().solve(*arguments, strict=strict)
        if not self.has_stopped and (self.finds or not strict):
            best.routes[-1], best.found[-1], self.has_stopped = Route.UNPROVEN, self.finds, True
        return best


@pytest.mark.parametrize("wrapper", [lclr.PerturbedILP, lclr.InterpolatedILP])
def test_a_wrapper_tells_what_was_proven_and_names_its_examples(wrapper):
    assert wrapper(CutShort())(scores(), SPACE).optimal.tolist() == [True, False]
    with pytest.raises(lclr.LCLRError, match="example b: the score"):
        wrapper()(scores().index_fill(0, torch.tensor(4), torch.nan), SPACE, ids=["a", "b"])


def test_a_rank_is_proven_only_if_those_before_it_are():
    ranked = CutShort().k_best(scores(), SPACE, 3)
    assert [best.optimal.tolist() for best in ranked] == [[True, False]] * 3


def test_a_search_that_was_cut_short_does_not_blame_the_target():
    target = torch.eye(3)[:2].ravel()
    with pytest.raises(lclr.LCLRError, match=r"example 1: .* within time_limit"):
        lclr.losses.structured_hinge(CutShort(finds=False), scores(), SPACE, target)
    with pytest.raises(lclr.LCLRError, match=r"example 1: .* within time_limit"):
        lclr.losses.marginal_log_loss(CutShort(finds=False), scores(), SPACE, target, 0)
