"""The CRF against the enumeration of its tags."""

import copy
import pickle
import re
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from tests.oracles import rngs

pytestmark = pytest.mark.usefixtures("seeded")
NAMES = {
    None: ["a", "b", "c"],
    "BIO": ["O", "B-x", "I-x", "I-y", "B-y"],
    "BIOES": ["B-x", "I-x", "E-x", "S-y", "O", "E-y"],
    "BILOU": ["O", "B", "I", "L", "U"],
}
SPANS = {
    None: ".*",
    "BIO": "(O|B-x(I-x)*|B-y(I-y)*)*",
    "BIOES": "(O|S-y|B-x(I-x)*E-x)*",
    "BILOU": "(O|U|BI*L)*",
}


def at_most_once(h):
    return [cp.sum(h["tag"][:, 1]) <= 1]


def enumerated(crf, emissions, scheme, rules):
    """Every allowed sequence of one example, and its score."""
    names, n = NAMES[scheme], len(emissions)
    listed = [
        tags
        for tags in product(range(len(names)), repeat=n)
        if re.fullmatch(SPANS[scheme], "".join(names[tag] for tag in tags))
        and (rules is None or tags.count(1) <= 1)
    ]
    tags = torch.tensor(listed).long()
    steps = crf.transitions[tags[:, :-1], tags[:, 1:]].sum(1)
    ends = crf.start_transitions[tags[:, :1]] + crf.end_transitions[tags[:, -1:]]
    return tags, emissions[range(n), tags].sum(1) + steps + ends.sum(1)


@pytest.mark.parametrize("rules", [None, at_most_once])
@pytest.mark.parametrize("scheme", NAMES)
@settings(max_examples=15)
@given(rng=rngs)
def test_it_equals_enumeration(scheme, rules, rng):
    """At any scale, under a mask with gaps, with NaN in the padding and with unlabelled words."""
    crf, k = lclr.CRF(NAMES[scheme], scheme, rules).double(), len(NAMES[scheme])
    for weights in crf.parameters():
        weights.data = torch.tensor(rng.normal(size=weights.shape) * rng.choice([1, 1, 1000]))
    mask = torch.tensor(rng.random((3, 4)) < 0.7)
    leaf = torch.tensor(rng.normal(size=(3, 4, k)) * rng.choice([1, 1, 500]), requires_grad=True)
    emissions, gold = leaf.where(mask[..., None], torch.nan), torch.full((3, 4), 77)
    log_p, marginals, best = [], torch.zeros(3, 4, k).double(), torch.full((3, 4), -100)
    for example, is_word in enumerate(mask):
        tags, scores = enumerated(crf, leaf[example, is_word], scheme, rules)
        is_given, chosen = torch.tensor(rng.random(tags.shape[1]) < 0.7), rng.integers(len(tags))
        gold[example, is_word] = tags[chosen].where(is_given, -100)
        agrees = (tags == tags[chosen])[:, is_given].all(dim=1)
        log_p.append(scores[agrees].logsumexp(0) - scores.logsumexp(0))
        marginals[example, is_word] = torch.tensordot(
            scores.softmax(0), torch.eye(k).double()[tags], 1
        )
        best[example, is_word] = tags[scores.argmax()]

    assert torch.equal(crf.decode(emissions, mask), best)
    for pair in (
        (crf.log_prob(emissions, gold, mask), torch.stack(log_p)),
        (crf.marginals(emissions, mask), marginals),
    ):
        assert torch.allclose(*pair, atol=1e-9)
        direction, inputs = torch.tensor(rng.normal(size=pair[0].shape)), [leaf, *crf.parameters()]
        ours, expected = (
            torch.autograd.grad(x, inputs, direction, retain_graph=True) for x in pair
        )
        torch.testing.assert_close(ours, expected, atol=1e-9, rtol=1e-7)


def test_a_way_that_underflows_at_both_ends_still_counts():
    crf, emissions = lclr.CRF(2).double(), torch.zeros(1, 40, 2).double()
    crf.transitions.data = torch.tensor([[0, -1000], [-1000, 0]]).double()
    emissions[0, :, 1], emissions[0, [0, -1], 1] = 100, -torch.inf
    assert torch.allclose(crf.marginals(emissions)[0, 1:-1, 1], torch.ones(38).double())


def test_a_word_whose_tags_are_all_masked_drowns_no_other():
    crf, emissions, tags = lclr.CRF(3), torch.randn(2, 5, 3), torch.randint(3, (2, 5))
    emissions[:, 2] = 0
    expected, best = crf.log_prob(emissions, tags), crf.decode(emissions)
    emissions[:, 2] = torch.finfo(torch.float32).min
    assert torch.allclose(crf.log_prob(emissions, tags), expected)
    assert torch.equal(crf.decode(emissions), best)


def test_it_has_the_state_dict_of_pytorch_crf():
    shapes = {
        name: value.shape for name, value in lclr.CRF(NAMES["BIO"], "bio").state_dict().items()
    }
    assert shapes == {"start_transitions": (5,), "end_transitions": (5,), "transitions": (5, 5)}


@pytest.mark.parametrize("rules", [None, at_most_once])
def test_lengths_masks_copies_and_dtypes_agree(rules):
    crf, lengths = lclr.CRF(3, rules=rules), torch.tensor([4, 1, 0])
    emissions, tags, mask = (
        torch.randn(3, 5, 3),
        torch.zeros(3, 5).long(),
        torch.arange(5) < lengths[:, None],
    )
    expected = crf.log_prob(emissions, tags, lengths)
    for other in copy.deepcopy(crf), pickle.loads(pickle.dumps(crf)):
        for given_as in lengths.tolist(), mask, mask.byte():
            assert torch.equal(other(emissions, tags, given_as), expected)
    assert torch.allclose(crf(emissions.bfloat16(), tags, lengths), expected, atol=0.1)
    assert crf.decode(emissions[:0]).shape == crf.marginals(emissions[:0]).shape[:2] == (0, 5)
    assert crf(emissions[:, :0], tags[:, :0]).tolist() == [0, 0, 0]
    gradient = torch.func.grad(lambda x: crf(x, tags, lengths).sum())(emissions)
    assert torch.allclose(
        gradient, mask[..., None] * torch.eye(3)[tags] - crf.marginals(emissions, mask)
    )


def test_tags_that_break_the_scheme_have_no_probability_and_no_gradient():
    crf = lclr.CRF(NAMES["BIO"], "BIO")
    log_p = crf.log_prob(torch.zeros(1, 2, 5), torch.tensor([[0, 2]]))
    assert log_p.item() == -np.inf
    assert not torch.autograd.grad(log_p, crf.transitions)[0].any()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda crf, x: lclr.CRF(3, "BIO"), "needs the names"),
        (lambda crf, x: lclr.CRF(["O", "O"]), "distinct names"),
        (lambda crf, x: lclr.CRF(["O", "S-x"], "BIO"), "got 'S-x'"),
        (lambda crf, x: lclr.CRF(["O"], "IO"), "scheme must be"),
        (lambda crf, x: crf.decode(x[0]), r"shape \(batch, n, 3\)"),
        (lambda crf, x: crf.decode(x, [4, 5]), "a length is 5"),
        (lambda crf, x: crf.decode(x, [1.5, 2]), "whole numbers"),
        (lambda crf, x: crf.decode(x * torch.nan), r"tag\[0, 0\] is nan"),
        (lambda crf, x: crf.decode(x - torch.inf), "example 0 is infeasible"),
        (lambda crf, x: crf.marginals(x - torch.inf), "example 0 is infeasible"),
        (lambda crf, x: crf(x, torch.full((2, 4), -1)), "has the tag -1"),
        (lambda crf, x: crf(x, torch.zeros(4, 2).long()), "indices of the shape"),
    ],
)
def test_mistakes_are_named(use, message):
    with pytest.raises(lclr.LCLRError, match=message):
        use(lclr.CRF(3), torch.zeros(2, 4, 3))


def test_the_likelihood_has_a_second_derivative():
    crf, tags = lclr.CRF(NAMES["BIO"], "BIO").double(), torch.tensor([[1, -100, 0], [4, 3, 9]])
    emissions = torch.randn(2, 3, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: crf(x, tags, [3, 2]), emissions)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("rules", [None, at_most_once])
def test_a_gpu_gives_the_same_results_there(rules):
    def results(crf, emissions):
        log_p = crf(emissions.requires_grad_(), torch.zeros(2, 4).long().to(emissions.device))
        slopes = torch.autograd.grad(log_p.sum(), [emissions, *crf.parameters()])
        return [log_p, *slopes, crf.marginals(emissions), crf.decode(emissions)]

    crf, emissions = lclr.CRF(NAMES["BIO"], "BIO", rules), torch.randn(2, 4, 5)
    expected = [each.cuda() for each in results(crf, emissions.clone())]
    torch.testing.assert_close(results(crf.cuda(), emissions.cuda()), expected)
