"""The mode, divergences, conditioning and reparameterised samples, against enumeration."""

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from tests.oracles import all_trees, rngs
from tests.random_rules import draw_base

pytestmark = pytest.mark.usefixtures("seeded")
LAYER = lclr.ILPLayer()
PICK = cp.Variable(4, boolean=True, name="pick")
ONE_OF_FOUR = lclr.Space.from_cvxpy([PICK], [cp.sum(PICK) == 1])


def draw_masked(rng, structure):
    """Scores whose mask spares this structure."""
    scores = rng.normal(size=len(structure))
    scores[(rng.random(len(scores)) < rng.choice([0, 0.05, 0.3])) & (structure == 0)] = -np.inf
    return torch.tensor(scores)


def log_probs(structures, scores):
    listed = torch.tensor(structures)
    is_allowed = (listed[:, scores.isinf()] == 0).all(dim=1)
    return (
        (listed @ scores.where(scores.isfinite(), 0)).where(is_allowed, -torch.inf).log_softmax(0)
    )


@settings(max_examples=100)
@given(rng=rngs)
def test_divergences_and_their_gradients(rng):
    tree = lclr.spaces.dependency_tree(4), all_trees(4)
    space, structures = draw_base(rng) if rng.random() < 0.8 else tree
    s, t = (draw_masked(rng, structures[0]) for _ in range(2))
    s = s.where(t.isfinite(), -torch.inf) if rng.random() < 0.7 else s
    inputs = s.requires_grad_(), t.requires_grad_()
    p, q = LAYER.distribution(s, space), LAYER.distribution(t, space, temperature=2.0)
    log_p, log_q = log_probs(structures, s), log_probs(structures, t / 2)
    log_p, log_q = log_p[log_p.isfinite()], log_q[log_p.isfinite()]
    cross_entropy = -log_p.exp() @ log_q
    for pair in (p.cross_entropy(q), cross_entropy), (p.kl(q), cross_entropy + log_p.exp() @ log_p):
        assert torch.allclose(*pair)
        ours, expected = (torch.autograd.grad(x.sum(), inputs, retain_graph=True) for x in pair)
        zeros = tuple(map(torch.zeros_like, inputs))
        torch.testing.assert_close(ours, expected if cross_entropy.isfinite() else zeros)
    assert p.kl(p).item() == 0


def test_a_divergence_under_huge_masks_and_tiny_probabilities():
    s, t = torch.tensor([[[0.0, 1, 2, 3]], [[2.0, 0, 1, 1]]])
    mask = torch.tensor([0, 0, 0, torch.finfo().min])
    expected = torch.distributions.kl_divergence(
        *(torch.distributions.Categorical(logits=x[:, :3]) for x in (s, t))
    )
    p, q = (LAYER.distribution(x + mask, ONE_OF_FOUR) for x in (s, t))
    assert torch.allclose(p.kl(q), expected)
    assert p.kl(q.condition(mask[None] == 0)).item() == np.inf
    narrower = LAYER.distribution(t, ONE_OF_FOUR.where(lambda h: [PICK[3] == 0]))
    assert torch.allclose(p.condition(mask[None] == 0).kl(narrower), expected)


@settings(max_examples=40)
@given(rng=rngs)
def test_conditioning_and_the_mode(rng):
    space, structures = draw_base(rng)
    scores, allowed = torch.tensor(rng.normal(size=space.n_parts)), draw_masked(rng, structures[-1])
    p = LAYER.distribution(scores, space).condition(allowed.isfinite())
    log_p = log_probs(structures, scores.where(allowed.isfinite(), -torch.inf))
    mode, marginals = (torch.cat([b.ravel() for b in x.values()]) for x in (p.mode, p.marginals))
    assert mode.tolist() == structures[log_p.argmax()].tolist()
    assert torch.allclose(marginals, log_p.exp() @ torch.tensor(structures))


def test_a_reparameterised_sample_is_exact_and_has_the_gradient_of_the_marginals():
    scores, weights = torch.randn(2, 4, requires_grad=True), torch.randn(5, 2, 4)
    samples = LAYER.distribution(scores, ONE_OF_FOUR).rsample(5)["pick"]
    assert torch.equal(samples, torch.eye(4)[samples.argmax(dim=2)])
    gradients = (
        torch.autograd.grad((x * weights).sum(), scores) for x in (samples, scores.softmax(1))
    )
    torch.testing.assert_close(*gradients)


def test_gumbel_noise_gives_the_softmax():
    scores, weights = torch.randn(1, 4, requires_grad=True), torch.tensor([1.0, -1, 0, 2])
    smooth = lclr.PerturbedILP(samples=50_000, noise=2.0, distribution="gumbel")(
        scores, ONE_OF_FOUR
    )
    pair = smooth.h["pick"], (scores / 2).softmax(1)
    assert torch.allclose(*pair, atol=0.01)
    assert torch.allclose(*(torch.autograd.grad(x @ weights, scores)[0] for x in pair), atol=0.01)
    assert smooth.value.item() == pytest.approx(2 * (scores / 2).logsumexp(1).item(), abs=0.05)


def test_a_bare_tensor_is_the_only_block():
    spaces, scores = [lclr.spaces.dependency_tree(n) for n in (2, 3)], torch.randn(2, 4, 4)
    h = LAYER(scores, spaces).h["arc"]
    assert torch.equal(h, LAYER({"arc": scores}, spaces).h["arc"])
    p, loss = LAYER.distribution(scores, spaces), lclr.losses.conditional_log_loss
    assert torch.allclose(p.log_prob(h.expand(3, 2, 4, 4)), -loss(LAYER, scores, spaces, h))
    assert LAYER(scores[:0], []).value.shape == (0,)
    with pytest.raises(lclr.LCLRError, match="go in a dict"):
        LAYER(torch.zeros(2, 3, 3), lclr.spaces.tagging(3, 3))


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda p: p.kl(torch.zeros(1, 4)), "must be a Distribution"),
        (lambda p: p.kl(LAYER.distribution(torch.zeros(2, 4), ONE_OF_FOUR)), "and the other 2"),
        (lambda p: p.kl(LAYER.distribution(torch.zeros(4), lclr.spaces.tagging(1, 4))), "same"),
        (lambda p: p.condition({"pick": torch.zeros(1, 4)}), "example 0 is infeasible"),
        (lambda p: lclr.PerturbedILP(distribution="cauchy"), "'normal' or 'gumbel'"),
    ],
)
def test_mistakes_are_named(use, message):
    with pytest.raises(lclr.LCLRError, match=message):
        use(LAYER.distribution(torch.zeros(1, 4), ONE_OF_FOUR))
