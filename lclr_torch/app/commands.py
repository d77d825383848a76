"""The commands that use a saved run. Their output streams to stdout."""

import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

from lclr_torch.data.readers import ReadOptions, read_texts
from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.runs.inference import checked
from lclr_torch.runs.run import Run, predictor_of, read_rows
from lclr_torch.runs.storage import json_line, load


def _evaluate(options: Namespace) -> None:
    run = _run(options)
    if options.alignments:
        if options.columns or options.positive_label:
            raise LCLRError("--alignments takes neither --columns nor --positive-label")
        reading = {"possible": options.possible, "encoding": options.encoding}
        metrics = run.evaluate_alignments(options.file, **reading)
    elif options.possible:
        raise LCLRError("--possible needs --alignments")
    else:
        rows = checked(run.task, _pairs(run, options), labelled=True)
        metrics = predictor_of(run).evaluate(rows).metrics
    sys.stdout.write(json_line(metrics))


def _predict(options: Namespace) -> None:
    run = _run(options)
    rows = checked(run.task, _pairs(run, options))
    sys.stdout.writelines(map(json_line, predictor_of(run).predict(rows)))


def _rank(options: Namespace) -> None:
    predictor, reading = predictor_of(_run(options)), ReadOptions(encoding=options.encoding)
    queries, candidates = (read_texts(f, reading) for f in (options.queries, options.candidates))
    ranked = predictor.rank(queries, candidates, top=options.top, threshold=options.threshold)
    sys.stdout.writelines(map(json_line, ranked))


def _explain(options: Namespace) -> None:
    explanation = _run(options).explain(options.a, options.b)
    if options.out:
        explanation.save(options.out)
    print(explanation)


def _run(options: Namespace) -> Run:
    return load(options.run, allow=options.allow)


def _pairs(run: Run, options: Namespace) -> list[Row]:
    given = {key: getattr(options, key) for key in ("encoding", "columns", "positive_label")}
    reading = replace(run.reading, **{key: value for key, value in given.items() if value})
    return read_rows(run.task, options.file, reading)


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "evaluate": _evaluate,
    "predict": _predict,
    "rank": _rank,
    "explain": _explain,
}
