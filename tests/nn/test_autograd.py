"""The layer as a PyTorch module."""

import gc
import weakref

import cvxpy as cp
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.spaces import matching, monotone_alignment
from tests.oracles import SOLVERS

SHAPES = [(1, 1), (2, 5), (4, 3)]
SPACES = [matching(1, 1), monotone_alignment(2, 5), matching(4, 3)]


def randn(*shape, dtype=torch.float64):
    return torch.randn(shape, generator=torch.Generator().manual_seed(len(shape))).to(dtype)


@pytest.mark.parametrize("solver", SOLVERS)
def test_gradcheck(solver):
    layer = lclr.ILPLayer(solver)
    padded = randn(3, 4, 5).requires_grad_(), randn(3, 4).requires_grad_()
    flat = randn(sum(space.n_parts for space in SPACES)).requires_grad_()
    assert torch.autograd.gradcheck(
        lambda match, delete: layer({"match": match, "delete_a": delete}, SPACES).value, padded
    )
    assert torch.autograd.gradcheck(lambda scores: layer(scores, SPACES).value, flat)
    assert torch.autograd.gradgradcheck(lambda scores: layer(scores, SPACES).value ** 2, flat)


@pytest.mark.parametrize("solver", SOLVERS)
def test_padding_is_ignored_whatever_it_holds(solver):
    layer, padded = lclr.ILPLayer(solver), torch.full((3, 6, 7), torch.nan).double()
    for k, (n, m) in enumerate(SHAPES):
        padded[k, :n, :m] = randn(n, m)
    best = layer({"match": padded.requires_grad_()}, SPACES)
    best.value.sum().backward()
    assert torch.equal(padded.grad, best.h["match"])
    for k, (n, m) in enumerate(SHAPES):
        alone = layer({"match": randn(n, m)[None]}, [SPACES[k]])
        assert best.value[k] == alone.value
        assert torch.equal(best.h["match"][k, :n, :m], alone.h["match"][0])
        assert best.h["match"][k].sum() == alone.h["match"].sum()
        assert torch.equal(best.flat[best.offsets[k] : best.offsets[k + 1]], alone.flat)


def test_blocks_of_any_rank_and_blocks_that_some_examples_lack():
    cube = cp.Variable((2, 3, 2), boolean=True, name="cube")
    switch = cp.Variable(boolean=True, name="switch")
    space = lclr.Space.from_cvxpy([cube, switch], [cp.sum(cube) <= switch])
    scores = torch.zeros(2, 3, 4, 5)
    scores[0, 1, 2, 0], scores[0, 2, 0, 0], scores[1] = 3, 9, 9
    best = lclr.ILPLayer()({"cube": scores, "switch": -torch.ones(2)}, [space, matching(1, 2)])
    assert best.value.tolist() == [2, 0]
    assert best.h["cube"].nonzero().tolist() == [[0, 1, 2, 0]]
    assert best.h["switch"].tolist() == [1, 0]
    assert best.h["delete_b"].tolist() == [[0, 0], [1, 1]]


DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_dtype_and_device_are_kept(dtype, device):
    scores = randn(3, 4, 5, dtype=dtype).to(device).requires_grad_()
    best = lclr.ILPLayer()({"match": scores}, SPACES)
    best.value.sum().backward()
    for tensor in (best.value, best.flat, best.h["delete_a"], scores.grad):
        assert (tensor.dtype, tensor.device) == (dtype, scores.device)
    exact = lclr.ILPLayer()({"match": scores.double()}, SPACES)
    assert torch.equal(best.value, exact.value.to(dtype))


def test_autocast():
    linear = torch.nn.Linear(2, 5)
    with torch.autocast("cpu", torch.bfloat16):
        best = lclr.ILPLayer()({"match": linear(randn(3, 4, 2).float())}, SPACES)
    best.value.sum().backward()
    assert best.value.dtype == torch.bfloat16
    assert torch.equal(linear.bias.grad, best.h["match"].sum(dim=(0, 1)).float())


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("solver", SOLVERS)
def test_without_gradients_nothing_is_tracked_changed_or_kept(mode, solver):
    scores, layer = randn(8).requires_grad_(), lclr.ILPLayer(solver)
    space = matching(2, 2, torch.eye(2, dtype=torch.bool))
    with mode():
        best = layer(scores, [space])
    assert not best.value.requires_grad
    assert torch.equal(scores, randn(8))
    alive = weakref.ref(best.parts)
    del best
    gc.collect()
    assert alive() is None


def test_a_forbidden_part_leaves_value_and_gradient_finite():
    scores = torch.tensor([[[-torch.inf, 2.0], [1.0, -torch.inf]]], requires_grad=True)
    best = lclr.ILPLayer()({"match": scores}, [matching(2, 2)])
    best.value.backward()
    assert best.value == 3
    assert scores.grad.tolist() == [[[0, 1], [1, 0]]]


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ({"mach": torch.zeros(3, 4, 5)}, "no space has a block 'mach'"),
        ({"match": torch.zeros(3, 3, 5)}, r"need the shape \(3, 4, 5\)"),
        ({"match": torch.zeros(4, 4, 5)}, r"need the shape \(3, 4, 5\)"),
        ({"match": torch.zeros(4, 5)}, r"need the shape \(3, 4, 5\)"),
        ({"match": torch.zeros(3, 4, 5, dtype=torch.int64)}, "floating-point"),
        (torch.zeros(7), r"flat scores of shape \(39,\).*go in a dict.*'match'"),
        ({}, "at least one block"),
    ],
)
def test_bad_scores_are_refused(scores, message):
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.ILPLayer()(scores, SPACES)
