"""The framework on its own: `fit` takes plain objects, and needs no config."""

import pytest

from lclr_torch.data.rows import Row
from lclr_torch.data.splits import Splits
from lclr_torch.learning.learners.alternating import Alternating
from lclr_torch.learning.losses.hinge_loss import SquaredHinge
from lclr_torch.learning.models.linear import LinearSpec
from lclr_torch.runs.fitting import fit
from lclr_torch.runs.storage import load, save
from tests.samples import TiedPeaks, two_peaks_rows

ROWS = [Row(x, bool(label), origin=f"row {k}") for k, (x, label) in enumerate(two_peaks_rows(40))]
DATA = Splits(ROWS[:24], ROWS[24:32], ROWS[32:])


@pytest.fixture
def learner():
    return Alternating(epochs=10, tolerance=0.01, min_drop=0.1)


def test_a_fitted_run_is_saved_and_loaded(learner, tmp_path):
    run = fit(TiedPeaks(), DATA, LinearSpec(), SquaredHinge(), learner)
    save(run, tmp_path)
    loaded, xs = load(tmp_path, allow=[TiedPeaks]), [row.x for row in DATA.test]
    assert loaded.predict(xs) == run.predict(xs)
    assert loaded.metrics == run.metrics
    assert loaded.evaluate([(row.x, row.label) for row in DATA.test]) == run.metrics["test"]
    assert loaded.explain(xs[0]).table.to_numpy().sum() == pytest.approx(
        run.predict(xs)[0]["score"], abs=1e-5
    )


def test_a_learner_that_has_converged_trains_a_second_model(learner):
    first, second = (
        fit(TiedPeaks(), DATA, LinearSpec(), SquaredHinge(), learner) for _ in range(2)
    )
    assert 0 < len(first.metrics["objective"]) < learner.epochs
    assert second.metrics["objective"] == first.metrics["objective"]
