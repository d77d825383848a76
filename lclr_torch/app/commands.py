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
from lclr_torch.pairs.run import PairRun
from lclr_torch.runs.files import MANIFEST
from lclr_torch.runs.run import Run
from lclr_torch.runs.storage import load
from lclr_torch.support.files import json_line


def _align(options: Namespace) -> None:
    run = _aligner(options)
    rows = run.reader.parallel(run.task, options.file)
    print_lines(with_progress(run.stream_links(rows), sum(1 for _ in rows)))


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
        metrics = _run(options).evaluate(options.file)
    sys.stdout.write(json_line(metrics))


def _predict(options: Namespace) -> None:
    run = _run(options)
    records = run.stream_predictions(options.file)
    print_records(records, as_they_come=run.task.check_is_complete)


def _rank(options: Namespace) -> None:
    run, sides = _pair_run(options), (options.queries, options.candidates)
    ranked = run.stream_rankings(*sides, options.top, options.threshold)
    print_records(ranked, as_they_come=run.task.check_is_complete)


def _calibrate(options: Namespace) -> None:
    run, listed = _pair_run(options), None if options.list is None else Path(options.list)
    found = run.calibrate(options.file, options.precision, candidates=listed, share=options.share)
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
    if isinstance(run, PairRun):
        raise LCLRError("this run explains two texts; give both A and B")
    try:
        return json.loads(text)
    except ValueError as error:
        raise LCLRError(f'give x as JSON, and a text in "double quotes": {error}') from error


def _token_or_positions(end: str) -> list[Any]:
    return list(map(int, end[1:].split(","))) if re.fullmatch(r"@[0-9]+(,[0-9]+)*", end) else [end]


def _run(options: Namespace) -> Run:
    return _with_reader(load(options.run, allow=options.allow, device=options.device), options)


def _pair_run(options: Namespace) -> PairRun:
    if not isinstance(run := _run(options), PairRun):
        raise LCLRError(f"this needs a task about two texts, not {type(run.task).__name__}")
    return run


def _aligner(options: Namespace) -> PairRun:
    if options.run is not None and options.encoder:
        raise LCLRError("a run has its own encoder; give RUN or --encoder")
    if options.run is None and Path(options.file, MANIFEST).is_file():
        raise LCLRError(f"{options.file} is a run; give the FILE of pairs after it")
    if options.run is not None:
        return _pair_run(options)
    from lclr_torch.pairs.words.untrained import untrained_aligner  # only this command needs it

    return _with_reader(untrained_aligner(options.encoder), options)


def _with_reader(run: Any, options: Namespace) -> Any:
    given = {key: vars(options).get(key) for key in ("encoding", "columns", "positive_label")}
    run.reader = replace(run.reader, **{key: value for key, value in given.items() if value})
    return run


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "align": _align,
    "evaluate": _evaluate,
    "predict": _predict,
    "rank": _rank,
    "calibrate": _calibrate,
    "explain": _explain,
}
