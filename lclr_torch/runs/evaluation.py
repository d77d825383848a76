"""A trained model and its baseline on the held-out data."""

from lclr_torch.data.splits import Splits
from lclr_torch.learning.models.two_stage import TwoStageSpec
from lclr_torch.pairs.gold import compare_alignments
from lclr_torch.runs.inference import Predictor
from lclr_torch.runs.run import Run, predictor_of


def score_run(run: Run, splits: Splits, aligned: Splits) -> None:
    """Fill in the run's metrics and predictions."""
    predictor = predictor_of(run)
    for name in ("test", "dev"):
        rows, links = getattr(splits, name), compare_alignments(predictor, getattr(aligned, name))
        evaluation = predictor.evaluate(rows)
        run.metrics[name] = evaluation.metrics | links.metrics
        records = zip(predictor.predict(rows), evaluation.verdicts, strict=True)
        run.predictions[name] = [record | verdict for record, verdict in records]
        if name == "test" and links.records:
            run.predictions["alignments"] = links.records
    if run.two_stage is None or run.two_stage is run.model:
        run.metrics["two_stage"] = run.two_stage and run.metrics["test"]
    else:
        baseline = Predictor(run.task, run.two_stage, TwoStageSpec())
        run.metrics["two_stage"] = baseline.evaluate(splits.test).metrics
        run.metrics["two_stage"] |= compare_alignments(baseline, aligned.test).metrics
    run.metrics["solves"] = dict(run.model.layer.solves)
    run.metrics["infeasible"] = {
        name: run.task.feasible([row.x for row in rows]).count(False)
        for name, rows in vars(splits).items()
    }
