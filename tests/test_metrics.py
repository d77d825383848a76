import numpy as np
import pytest

from lclr_torch.reporting.metrics import decision_metrics, gold_rank, ranking_metrics, smooth_hit


@pytest.mark.parametrize(
    ("scores", "gold", "rank"),
    [([1, 1, 0], [0], 2), ([0, 0, 0], [0], 3), ([0, 2, 1], [0, 1], 1), ([2, 2, 1], [0, 1], 1)],
)
def test_gold_loses_ties_and_any_right_answer_counts(scores, gold, rank):
    assert gold_rank(np.array(scores), gold) == rank


def test_a_smooth_hit_grows_with_the_lead_at_any_scale():
    hits = [smooth_hit(np.array([gold, 1, -1, -np.inf]), [0]) for gold in (0, 1, 2, 3)]
    assert hits == pytest.approx(1 / (1 + np.exp([2, 0, -2, -4])))
    assert smooth_hit(7 + 1e-3 * np.array([2, 1, -1]), [0]) == pytest.approx(hits[2])


@pytest.mark.parametrize(
    ("scores", "hit"), [([0], 1), ([1, 0], 1), ([0, 0, 0], 0), ([-np.inf, 0, 1], 0)]
)
def test_a_hit_is_not_smoothed_without_a_spread(scores, hit):
    assert smooth_hit(np.array(scores, float), [0]) == hit


def test_ranking_metrics():
    assert ranking_metrics([1, 2, 4, 1]) == {"accuracy": 0.5, "mrr": 2.75 / 4}


def test_a_score_of_zero_is_yes():
    metrics = decision_metrics(np.array([0, 1, -1, -1]), np.array([True, False, False, False]))
    assert metrics == {"accuracy": 0.75, "f1": 2 / 3}
