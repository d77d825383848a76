"""What a method adds to a score at the edge of float16 does not make its value infinite."""

import pytest
import torch

import lclr_torch as lclr

EDGE = torch.finfo(torch.float16).max
ALL = lclr.Space({"x": (64,)}).where(lambda h: [h["x"] == 1])
METHODS = [lclr.PerturbedILP(samples=2, noise=30), lclr.InterpolatedILP(), lclr.SparseMAP()]


@pytest.mark.parametrize("edge", [-EDGE, EDGE])
@pytest.mark.parametrize("method", METHODS, ids=lambda method: type(method).__name__)
def test_one_such_score_stays_finite_and_two_overflow(method, edge):
    torch.manual_seed(0)
    scores = torch.zeros(20, 64, dtype=torch.float16)
    scores[:, 0] = scores[0, 1] = edge
    value = method({"x": scores.requires_grad_()}, ALL).value
    assert value[0] == edge * torch.inf
    assert value[1:].tolist() == pytest.approx([edge] * 19, rel=1e-2)
    value[1:].sum().backward()
    assert (scores.grad[1:] == 1).all()
