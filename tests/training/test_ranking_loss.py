import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from scipy.special import logsumexp

import lclr_torch as lclr
from lclr_torch.learning.losses.ranking_loss import Ranking
from tests.oracles import rngs
from tests.samples import NAMES, TwoPeaks, two_peaks_rows


@given(rng=rngs)
def test_it_is_the_cross_entropy_of_each_yes_among_its_groups_noes(rng):
    f, yes, group = 50 * rng.normal(size=12), rng.random(12) < 0.4, rng.integers(4, size=12)
    expected = [
        logsumexp([f[k], *f[~yes & (group == group[k])]]) - f[k] if yes[k] else 0 for k in range(12)
    ]
    value, label, loss = torch.tensor(f, requires_grad=True), torch.tensor(yes), Ranking()
    found = loss(value, label, torch.tensor(group))
    assert found.tolist() == pytest.approx(expected, abs=1e-8)
    assert loss(value, label).equal(loss(value, label, torch.zeros(12, dtype=torch.int64)))
    found.sum().backward()
    assert np.bincount(group, value.grad.numpy()) == pytest.approx(0, abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", "task.mined=3", "trainer.temperature=1", "trainer=two_stage"])
def test_the_bias_is_fitted_afterwards(more, scratch):
    run = lclr.train(["loss=ranking", "trainer.epochs=2", *more.split()], data=NAMES)
    assert run.metrics["test"]["accuracy"] == 1
    records = lclr.load(run.folder).predict([NAMES[8], (NAMES[8][0], NAMES[40][1])])
    assert [record["prediction"] for record in records] == [True, False]


@pytest.mark.slow
def test_a_column_may_name_the_groups(scratch):
    rows = [(a, b, 1, k) for k, (a, b) in enumerate(NAMES)]
    rows += [(f"{a}x", NAMES[k - 9][1], 0, k) for k, (a, _) in enumerate(NAMES)]
    table = pd.DataFrame(rows, columns=["a", "b", "label", "group"])
    job = ["loss=ranking", "task.negatives=0", "trainer.epochs=1"]
    assert lclr.train(job, data=table).metrics["test"]["mrr"] > 0.9
    with pytest.raises(lclr.LCLRError, match="no yes has any"):
        lclr.train(job, data=table.drop(columns="group"))


@pytest.mark.slow
def test_what_cannot_be_ranked_is_refused(scratch):
    with pytest.raises(lclr.LCLRError, match="column named group"):
        lclr.train(["loss=ranking"], task=TwoPeaks(), data=two_peaks_rows(20))
    with pytest.raises(lclr.LCLRError, match="use trainer=subgradient"):
        lclr.train(["loss=ranking", "trainer=alternating"], data=NAMES)
