"""The anchor and the temperature of `lclr.LCLR`, against enumeration."""

import copy
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import lclr_torch as lclr
from tests.oracles import all_matchings
from tests.samples import GPU

SHAPES = [(1, 1), (2, 3), (3, 2)]
SIZES = [1.0, 2.5, 4.0]
BATCH = lclr.collate(
    [
        lclr.Example(lclr.spaces.matching(*shape), size=n)
        for shape, n in zip(SHAPES, SIZES, strict=True)
    ]
)


class Table(torch.nn.Module):
    """Padded scores for the matches, which are its only weights."""

    def __init__(self, seed, classes=()):
        super().__init__()
        scores = np.random.default_rng(seed).normal(size=(3, *classes, 4, 4))
        self.scores, self.dropout = torch.nn.Parameter(torch.tensor(scores)), torch.nn.Dropout(0)

    def forward(self, batch):
        return {"match": self.dropout(self.scores)}, 0.25


def enumerated(scores, anchor, weight, temperature):
    def top(table, n, m):
        totals = torch.tensor(all_matchings(n, m)[:, : n * m]).double() @ table[:n, :m].flatten()
        return temperature * (totals / temperature).logsumexp(0) if temperature else totals.max()

    values = [
        top(weight * w + s, *shape) - top(weight * w, *shape) * bool(weight)
        for s, w, shape in zip(scores, anchor.detach(), SHAPES, strict=True)
    ]
    return torch.stack(values) / torch.tensor(SIZES) + 0.25


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    weight=st.sampled_from([0, 0.3, 1, 10]),
    temperature=st.sampled_from([0, 0.1, 1, 3]),
    classes=st.sampled_from([(), (2,)]),
)
def test_values_and_gradients_are_those_of_the_formula(seed, weight, temperature, classes):
    scorer, anchor = Table(seed, classes), Table(seed + 1)
    model = lclr.LCLR(scorer, anchor=anchor, anchor_weight=weight, temperature=temperature)
    columns = scorer.scores.unbind(1) if classes else [scorer.scores]
    for training in (False, True):
        best = model.train(training)(BATCH)
        values = [enumerated(s, anchor.scores, weight, temperature * training) for s in columns]
        expected = torch.stack(values, dim=1).squeeze(1)
        torch.testing.assert_close(best.value, expected)
        gradients = (
            torch.autograd.grad(value.square().sum(), scorer.scores, retain_graph=True)
            for value in (best.value, expected)
        )
        torch.testing.assert_close(*gradients)
        assert best.h["match"].shape == (3, 4, 4)


def test_a_huge_weight_is_two_stage_and_the_scorer_still_breaks_its_ties():
    scorer, anchor = Table(0).float(), Table(1).float()
    fixed = lclr.LCLR(anchor)(BATCH).h["match"]
    best = lclr.LCLR(scorer, anchor=anchor, anchor_weight=1e7)(BATCH)
    assert best.h["match"].equal(fixed)
    two_stage = (fixed * scorer.scores).sum((1, 2)) / torch.tensor(SIZES) + 0.25
    torch.testing.assert_close(best.value, two_stage)
    tied = lclr.LCLR(
        scorer, anchor=lambda batch: {"match": torch.zeros(3, 3, 3)}, anchor_weight=1e7
    )
    torch.testing.assert_close(tied(BATCH).value, lclr.LCLR(scorer)(BATCH).value)


def test_the_anchor_never_trains_even_if_it_is_the_scorer():
    scorer = Table(0)
    before, model = scorer.scores.detach().clone(), lclr.LCLR(scorer, anchor=scorer).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.1)
    lclr.objective(model, model(BATCH).value, C=1, n_examples=3).backward()
    optimizer.step()
    assert model.anchor.scorer.scores.equal(before)
    assert not scorer.scores.equal(before)
    assert list(dict(model.named_parameters())) == ["scorer.scores"]
    assert scorer.training
    assert not model.anchor.scorer.dropout.training


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=GPU)])
def test_it_moves_copies_and_keeps_the_dtype(device):
    model = lclr.LCLR(Table(0), anchor=Table(1), temperature=1.0).to(device, torch.float32)
    best = model(BATCH.to(device))
    assert (best.value.dtype, best.h["match"].device.type) == (torch.float32, device)
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert other(BATCH.to(device)).value.equal(best.value)


def test_the_temperature_can_be_assigned_and_must_be_a_number():
    plain, model = lclr.LCLR(Table(0))(BATCH).value, lclr.LCLR(Table(0))
    model.temperature = 1.0
    assert (model(BATCH).value > plain).all()
    model.temperature = "hot"
    with pytest.raises(lclr.LCLRError, match="temperature must be a finite number"):
        model(BATCH)


class Subclass(lclr.LCLR):
    pass


def test_the_temperature_can_be_assigned_in_a_subclass():
    model = Subclass(Table(0))
    model.temperature = 1
    scores = model.scorer.scores
    torch.testing.assert_close(model(BATCH).value, enumerated(scores, scores, 0, 1))


def train(model, temperature):
    model.train().temperature = temperature
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    for _ in range(3):
        optimizer.zero_grad()
        model(BATCH).value.square().sum().backward()
        optimizer.step()
    return model(BATCH).value


@pytest.mark.parametrize("classes", [(), (2,)])
@pytest.mark.parametrize("anchor", [None, Table(1)], ids=["plain", "anchored"])
def test_eval_gives_the_function_that_was_trained(anchor, classes):
    model, loaded = (Subclass(Table(0, classes), anchor=anchor, temperature=1) for _ in range(2))
    for temperature in (2.0, 0.3, 0):
        trained = train(model, temperature)
        loaded.load_state_dict(model.state_dict())
        for other in (model, loaded, pickle.loads(pickle.dumps(model))):
            torch.testing.assert_close(other.eval()(BATCH).value, trained)
    assert model.state_dict().keys() == lclr.LCLR(Table(0), anchor=anchor).state_dict().keys()


def test_the_argmax_bias_counts_only_at_no_temperature_and_is_saved():
    model, loaded = (lclr.LCLR(Table(0), temperature=1) for _ in range(2))
    summed, best = model(BATCH).value, model.eval()(BATCH).value
    assert "argmax_bias" not in model.state_dict()
    model.argmax_bias = torch.tensor(2.0)
    loaded.load_state_dict(model.state_dict())
    torch.testing.assert_close(loaded(BATCH).value, summed)
    torch.testing.assert_close(loaded.eval()(BATCH).value, best + 2)


def test_eval_follows_training_under_torch_func_too():
    model = lclr.LCLR(Table(0), temperature=1)

    def loss(weights):
        return torch.func.functional_call(model, weights, (BATCH,)).value.sum()

    torch.func.grad(loss)(dict(model.named_parameters()))
    torch.testing.assert_close(model(BATCH).value, model.eval()(BATCH).value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"anchor": 10.0}, "its λ is anchor_weight"),
        ({"anchor": Table(1), "anchor_weight": -1}, "anchor_weight must be"),
        ({"temperature": float("nan")}, "temperature must be"),
        ({"anchor": Table(1, (2,))}, "the anchor: its scores must have no class axis"),
    ],
)
def test_a_wrong_setting_is_named(options, message):
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.LCLR(Table(0), **options)(BATCH)
