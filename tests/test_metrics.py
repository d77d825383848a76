import numpy as np
import pytest

from lclr_torch.reporting.metrics import decision_metrics, gold_rank, ranking_metrics


@pytest.mark.parametrize(
    ("scores", "gold", "rank"),
    [([1, 1, 0], [0], 2), ([0, 0, 0], [0], 3), ([0, 2, 1], [0, 1], 1), ([2, 2, 1], [0, 1], 1)],
)
def test_gold_loses_ties_and_any_right_answer_counts(scores, gold, rank):
    assert gold_rank(np.array(scores), gold) == rank


def test_ranking_metrics():
    assert ranking_metrics([1, 2, 4, 1]) == {"accuracy": 0.5, "mrr": 2.75 / 4}


def test_a_score_of_zero_is_yes():
    metrics = decision_metrics(np.array([0, 1, -1, -1]), np.array([True, False, False, False]))
    assert metrics == {"accuracy": 0.75, "f1": 2 / 3}
