"""The commands that use a saved run. Part of their output never passes for the whole."""

import json
import logging
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic
from typing import Any

from lclr_torch.data.text_files import path_of
from lclr_torch.data.writing import write_table
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.run import PairRun
from lclr_torch.reporting.run_files import MANIFEST
from lclr_torch.runs.export import export
from lclr_torch.runs.run import Run
from lclr_torch.runs.storage import load
from lclr_torch.support.files import json_line

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOGS = 5


def _align(options: Namespace) -> None:
    run = _aligner(options)
    rows = run.reader.parallel(run.task, options.file)
    _print_lines(_with_progress(run.stream_links(rows), sum(1 for _ in rows)))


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
    if options.out:
        _write(options.out, [options.file], run.stream_table(options.file))
    else:
        records = run.stream_predictions(options.file)
        _print_records(records, as_they_come=run.task.check_is_complete)


def _rank(options: Namespace) -> None:
    run = _pair_run(options)
    queries = run.reader.texts(options.queries, options.query_column)
    candidates = run.reader.texts(options.candidates, options.candidate_column)
    found = run.screening(queries, candidates, options.top, options.threshold)
    if options.out:
        _write(options.out, [options.queries, options.candidates], found.hits(), found.columns)
    else:
        _print_records(found, as_they_come=run.task.check_is_complete)


def _calibrate(options: Namespace) -> None:
    run, listed = _pair_run(options), None if options.list is None else Path(options.list)
    if run.folder is None:
        raise LCLRError(f"a threshold needs a folder; make one by: lclr export {options.run} DIR")
    given = {key: vars(options)[key] for key in ("recall", "share", "top", "candidate_column")}
    found = run.calibrate(options.file, options.precision, candidates=listed, **given)
    sys.stdout.write(json_line(found))


def _export(options: Namespace) -> None:
    log.info("wrote the model to %s", export(_run(options), options.folder))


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
        found[0].save(options.out, kind=options.kind, bare=options.bare)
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


def _write(
    out: str, inputs: Iterable[str], records: Iterable[Any], columns: Iterable[str] = ()
) -> None:
    path = path_of(out)
    if any(path.resolve().is_relative_to(path_of(each).resolve()) for each in inputs):
        raise LCLRError(f"{path} is an input; give --out another name")
    log.info("wrote %d rows to %s", write_table(path, records, columns), path)


def _print_records(records: Iterable[Any], *, as_they_come: bool) -> None:
    """Unless `as_they_come`, nothing is printed until the last record has been made."""
    lines = map(json_line, records)
    _print_lines(lines if as_they_come else _held_back(lines), end="")


def _with_progress(items: Iterable[str], total: int) -> Iterator[str]:
    """Says on stderr how far it is, every few seconds. The output may be on the same terminal."""
    began = told = monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if (now := monotonic()) > told + _SECONDS_BETWEEN_LOGS or (done == total and told > began):
            log.info("aligned %d of %d pairs in %.0f s", done, total, now - began)
            told = now


def _print_lines(lines: Iterable[str], end: str = "\n") -> None:
    written = 0
    try:
        for line in lines:
            print(line, end=end, flush=bool(end))
            written += 1
    except LCLRError as error:
        if not written:
            raise
        raise LCLRError(f"{error}. Only the first {written:,} rows were written") from error


def _held_back(lines: Iterable[str]) -> Iterator[str]:
    with TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(lines)
        file.seek(0)
        yield from file


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "align": _align,
    "evaluate": _evaluate,
    "predict": _predict,
    "rank": _rank,
    "calibrate": _calibrate,
    "explain": _explain,
    "export": _export,
}
