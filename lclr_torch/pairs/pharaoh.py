"""Alignments as aligners write them: a line of links `i-j` between words for each pair."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lclr_torch.data.rows import Row, chunks
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.files.parallel import Parallel
from lclr_torch.pairs.inference import PairPredictor
from lclr_torch.pairs.task import PairTask

log = logging.getLogger(__name__)

_PAIRS_AT_ONCE = 128


def pharaoh_lines(predictor: PairPredictor, rows: Iterable[Row]) -> Iterator[str]:
    """A pair that cannot be aligned is an error, but in a `|||` file it gets an empty line."""
    if not predictor.spec.has_structure:
        raise LCLRError("aligning needs a model that has a structure")
    for some in chunks(rows, _PAIRS_AT_ONCE):
        if isinstance(rows, Parallel):
            some = _marked(predictor, some)
        else:
            predictor.check(some)
        records = predictor.predict([row for row in some if all(row.x)])
        for row in some:
            if all(row.x):
                yield _line(predictor.task, row, next(records)["alignment"])
            else:
                log.warning("%s; its line of links is empty", row.withheld)
                yield ""


def _marked(predictor: PairPredictor, rows: Sequence[Row]) -> list[Row]:
    """A row that the run refuses loses its texts, and `withheld` says why."""
    task, given = predictor.task, [row for row in rows if all(row.x)]
    try:
        if given:
            task.check_rows(given)
            predictor.spec.check_rows(task, predictor.model, given)
    except LCLRError as error:
        if len(rows) > 1:
            halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
            return [row for half in halves for row in _marked(predictor, half)]
        if error.origin is None:  # no fault of the row's
            raise
        return [replace(rows[0], x=("", ""), withheld=str(error))]
    return list(rows)


def _line(task: PairTask, row: Row, links: Iterable[Sequence[int]]) -> str:
    a, b = map(task.word_numbers, row.x)
    return " ".join(f"{i}-{j}" for i, j in sorted({(a[i], b[j]) for i, j in links}))
