"""An LP on which the simplex method stalls gets its basis from the interior-point method."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given, settings

import lclr_torch as lclr
from experiments.diagram_benchmark import papers
from lclr_torch.solvers.highs import model
from tests.oracles import assert_argmax, draw_scores, rngs
from tests.random_programs import draw_program


def test_a_flow_through_a_chart_has_the_optimum_of_its_dynamic_program():
    spans = list(combinations(range(41), 2))
    scores = np.random.default_rng(0).normal(size=len(spans))

    @cache
    def best(start, stop):
        splits = (best(start, k) + best(k, stop) for k in range(start + 1, stop))
        return scores[spans.index((start, stop))] + max(splits, default=0)

    layer = lclr.ILPLayer("highs")
    assert layer(torch.tensor(scores), papers.bracketing()).value == pytest.approx(best(0, 40))
    assert layer.solves["lp"] == 1


@settings(max_examples=150)
@given(rngs)
def test_every_lp_may_stall(rng):
    space, structures = draw_program(rng, 8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model, "_PIVOTS", 1)
        patch.setattr(model, "_PIVOTS_PER_ROW", 0)
        assert_argmax(lclr.ILPLayer("highs"), space, draw_scores(rng, space.n_parts), structures)
