"""The commands that use a saved run. Their output goes to stdout."""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from lclr_torch.app.output import print_lines, print_records, with_progress
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.files.parallel import stream_parallel
from lclr_torch.pairs.files.readers import ReadOptions
from lclr_torch.pairs.pharaoh import pharaoh_lines
from lclr_torch.pairs.task import PairTask
from lclr_torch.runs.run import Run, evaluation, predictions, predictor_of, rankings, recalibrate
from lclr_torch.runs.storage import MANIFEST, load
from lclr_torch.support.files import json_line


def _align(options: Namespace) -> None:
    run = _aligner(options)
    reading = replace(_reading(run, options), label_kind=run.task.label_kind)
    rows = stream_parallel(options.file, reading)
    print_lines(with_progress(pharaoh_lines(predictor_of(run), rows), sum(1 for _ in rows)))


def _evaluate(options: Namespace) -> None:
    if options.alignments:
        if options.columns or options.positive_label:
            raise LCLRError("--alignments takes neither --columns nor --positive-label")
        keys = "possible", "encoding", "links", "first_index"
        reading = {key: getattr(options, key) for key in keys}
        metrics = _aligner(options).evaluate_alignments(options.file, **reading)
    elif flags := [
        key for key in ("possible", "links", "first_index", "encoder") if vars(options)[key]
    ]:
        raise LCLRError(f"--{flags[0].replace('_', '-')} needs --alignments")
    elif options.run is None:
        raise LCLRError("give both RUN and FILE")
    else:
        metrics = evaluation(run := _run(options), options.file, _reading(run, options))
    sys.stdout.write(json_line(metrics))


def _predict(options: Namespace) -> None:
    run = _run(options)
    records = predictions(run, options.file, _reading(run, options))
    print_records(records, as_they_come=run.task.check_is_complete)


def _rank(options: Namespace) -> None:
    sides, reading = (options.queries, options.candidates), ReadOptions(encoding=options.encoding)
    run = _run(options)
    ranked = rankings(run, *sides, reading, top=options.top, threshold=options.threshold)
    print_records(ranked, as_they_come=run.task.check_is_complete)


def _calibrate(options: Namespace) -> None:
    run, aims = _run(options), {"precision": options.precision, "share": options.share}
    found = recalibrate(run, options.file, options.list, _reading(run, options), **aims)
    sys.stdout.write(json_line(found))


def _explain(options: Namespace) -> None:
    force, forbid = (
        [tuple(each for end in match for each in _token_or_positions(end)) for match in matches]
        for matches in (options.force, options.forbid)
    )
    run, a = _run(options), options.a
    if options.b is None:
        a = _input_of(run, a)
    found = run.k_best(a, options.b, k=options.top, force=force, forbid=forbid)
    if options.out:
        found[0].save(options.out, kind=options.kind)
    print(*found, sep="\n\n")


def _input_of(run: Run, text: str) -> Any:
    if isinstance(run.task, PairTask):
        raise LCLRError("this run explains two texts; give both A and B")
    try:
        return json.loads(text)
    except ValueError as error:
        raise LCLRError(f'give x as JSON, and a text in "double quotes": {error}') from error


def _token_or_positions(end: str) -> list[Any]:
    return list(map(int, end[1:].split(","))) if re.fullmatch(r"@[0-9]+(,[0-9]+)*", end) else [end]


def _run(options: Namespace) -> Run:
    return load(options.run, allow=options.allow, device=options.device)


def _aligner(options: Namespace) -> Run:
    if options.run is not None and options.encoder:
        raise LCLRError("a run has its own encoder; give RUN or --encoder")
    if options.run is None and Path(options.file, MANIFEST).is_file():
        raise LCLRError(f"{options.file} is a run; give the FILE of pairs after it")
    if options.run is not None:
        return _run(options)
    from lclr_torch.pairs.words.untrained import (
        untrained_aligner,  # late: no other command needs it
    )

    return untrained_aligner(options.encoder)


def _reading(run: Run, options: Namespace) -> ReadOptions:
    given = {key: vars(options).get(key) for key in ("encoding", "columns", "positive_label")}
    return replace(run.reading, **{key: value for key, value in given.items() if value})


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "align": _align,
    "evaluate": _evaluate,
    "predict": _predict,
    "rank": _rank,
    "calibrate": _calibrate,
    "explain": _explain,
}
