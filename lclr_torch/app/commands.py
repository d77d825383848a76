"""The commands that use a saved run. Their output streams to stdout."""

import sys
from argparse import Namespace
from collections.abc import Callable

from lclr_torch.data.readers import ReadOptions, read_pairs, read_texts
from lclr_torch.data.rows import Row
from lclr_torch.runs.inference import checked
from lclr_torch.runs.run import predictor_of
from lclr_torch.runs.storage import json_line, load


def _evaluate(options: Namespace) -> None:
    run = load(options.run)
    rows = checked(run.task, _pairs(options), labelled=True)
    sys.stdout.write(json_line(predictor_of(run).evaluate(rows).metrics))


def _predict(options: Namespace) -> None:
    run = load(options.run)
    rows = checked(run.task, _pairs(options))
    sys.stdout.writelines(map(json_line, predictor_of(run).predict(rows)))


def _rank(options: Namespace) -> None:
    predictor, reading = predictor_of(load(options.run)), ReadOptions(encoding=options.encoding)
    queries, candidates = (read_texts(f, reading) for f in (options.queries, options.candidates))
    ranked = predictor.rank(queries, candidates, top=options.top, threshold=options.threshold)
    sys.stdout.writelines(map(json_line, ranked))


def _explain(options: Namespace) -> None:
    explanation = load(options.run).explain(options.a, options.b)
    if options.out:
        explanation.save(options.out)
    print(explanation)


def _pairs(options: Namespace) -> list[Row]:
    return read_pairs(options.file, ReadOptions(encoding=options.encoding, columns=options.columns))


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "evaluate": _evaluate,
    "predict": _predict,
    "rank": _rank,
    "explain": _explain,
}
