"""A run on held-out data: on the dev rows after each epoch, and on all of it in the end."""

from dataclasses import dataclass, replace

import numpy as np

from lclr_torch.data.splits import Splits
from lclr_torch.errors import LCLRError
from lclr_torch.learning.models.two_stage import TwoStageSpec
from lclr_torch.reporting.metrics import SMOOTH_ACCURACY, STRUCTURE_F1, Metrics, merit
from lclr_torch.runs.gold import Gold
from lclr_torch.runs.run import Run

SMOOTH_TIE = 0.1  # of one dev row; a smooth accuracy is never tied exactly


@dataclass(frozen=True)
class HeldOut:
    """Scores a run, and says which figure picks the epoch.

    Attributes:
        by_gold: whether the gold dev rows, if there are any, pick the epoch.
        smooths: whether a smooth accuracy, if the task gives one, stands in for its dev metric.
    """

    run: Run
    data: Splits
    gold: Gold
    by_gold: bool
    smooths: bool

    def metrics(self) -> Metrics:
        return self._metrics(self.run, "dev") | self._smoothed()

    def deciding_metric(self, metrics: Metrics) -> str:
        task = self.run.task
        of_task = SMOOTH_ACCURACY if SMOOTH_ACCURACY in metrics else task.dev_metric
        wanted = self.gold.dev_metric if self.by_gold and self.gold.dev else of_task
        name = task.label_kind.deciding_metric(wanted, metrics)
        if name == task.label_kind.dev_metric and name not in metrics and STRUCTURE_F1 in metrics:
            return STRUCTURE_F1  # the dev rows have only gold
        if name not in metrics and name.startswith("structure_"):
            raise LCLRError(f"dev_metric is {name!r}, and no dev row has gold; give data.dev some")
        if name not in metrics:
            raise LCLRError(f"dev_metric is {name!r}, but the task gives {list(metrics)}")
        return name

    def merit(self, metrics: Metrics) -> float:
        name = self.deciding_metric(metrics)
        return merit(name, metrics[name])

    def tolerance(self, metrics: Metrics) -> float:
        is_smooth = self.deciding_metric(metrics) == SMOOTH_ACCURACY
        return SMOOTH_TIE / len(self.data.dev) if is_smooth else 0.0

    def pictures(self) -> dict[str, np.ndarray]:
        return self.run.pictures(self.data.dev)

    def record_results(self) -> None:
        """Fill in the trained run's metrics and predictions."""
        run = self.run
        for split in ("test", "dev"):
            rows = getattr(self.data, split)
            agreement = self.gold.compare(run.predictor, getattr(self.gold, split))
            evaluation = run.predictor.evaluate(rows)
            run.metrics[split] = evaluation.metrics | agreement.metrics
            records = zip(run.predictor.predict(rows), evaluation.verdicts, strict=True)
            run.predictions[split] = [record | verdict for record, verdict in records]
            if split == "test" and agreement.records:
                run.predictions[self.gold.name] = agreement.records
        run.metrics["dev"] |= self._smoothed()
        run.metrics["two_stage"] = self._baseline_metrics()
        run.metrics["solves"] = dict(run.model.layer.solves)
        run.metrics["infeasible"] = {
            split: run.task.feasible([row.x for row in rows]).count(False)
            for split, rows in vars(self.data).items()
        }
        run.metrics["dev_metric"] = self.deciding_metric(run.metrics["dev"])

    def _smoothed(self) -> Metrics:
        run = self.run
        figure = run.task.smooth_accuracy(self.data.dev, run.predictor) if self.smooths else None
        return {} if figure is None else {SMOOTH_ACCURACY: figure}

    def _baseline_metrics(self) -> Metrics | None:
        if self.run.two_stage is None:
            return None
        if self.run.two_stage is self.run.model:
            return self.run.metrics["test"]
        baseline = replace(self.run, model=self.run.two_stage, spec=TwoStageSpec())
        return self._metrics(baseline, "test")

    def _metrics(self, run: Run, split: str) -> Metrics:
        agreement = self.gold.compare(run.predictor, getattr(self.gold, split))
        return run.predictor.evaluate(getattr(self.data, split)).metrics | agreement.metrics
