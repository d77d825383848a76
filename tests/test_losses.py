from math import exp, log

import pytest
import torch

import lclr_torch as lclr

VALUE = torch.tensor([2.0, 0.5, 0.5, -200.0])


@pytest.mark.parametrize("label", [[True, True, False, True], [1, 1, 0, 1], [1.0, 1.0, -1.0, 1.0]])
@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (lclr.losses.hinge, [0, 0.5, 1.5, 201]),
        (lclr.losses.squared_hinge, [0, 0.25, 2.25, 201**2]),
        (lclr.losses.logistic, [log(1 + exp(z)) for z in (-2, -0.5, 0.5, 200)]),
    ],
)
def test_values_under_every_label_coding(loss, expected, label):
    assert loss(VALUE, torch.tensor(label)).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("label", [[1, 2, 0, 1], [1, 0.5, 0, 1], [1, 0, -1, 1], [[1]] * 4, None])
def test_other_labels_raise(label):
    with pytest.raises(lclr.LCLRError, match="labels"):
        lclr.losses.hinge(VALUE, label)


def test_objective_regularises_the_bias_too():
    scorer = lclr.LinearScorer({"match": 1})
    scorer.load_state_dict({"u": torch.tensor([3.0, 4.0])})
    assert lclr.objective(scorer, torch.tensor([1.0, 2.0]), C=10, n_examples=4) == 25 / 4 + 30
