"""Gold alignments under a task: checked against its tokens, trained on, and compared with."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.learning.task import Task
from lclr_torch.pairs.files.alignments import GoldLinks
from lclr_torch.pairs.inference import PairPredictor
from lclr_torch.pairs.task import PairTask
from lclr_torch.runs.gold import Agreement, Gold

_F1 = "alignment_f1"


class GoldAlignments(Gold):
    """Its rows are as `checked_links` gives them."""

    name = "alignments"
    dev_metric = _F1

    def training_rows(self) -> list[Row]:
        return [replace(row, gold=row.gold.wanted) for row in self.train]

    def compare(self, predictor: Any, rows: Sequence[Row]) -> Agreement:
        return compare_alignments(predictor, rows) if rows else Agreement({}, [])


def checked_links(task: Task, rows: Sequence[Row]) -> list[Row]:
    """`rows`, with their links as arrays over the task's tokens."""
    if not rows:
        return []
    if not isinstance(task, PairTask):
        raise UnsupportedError(f"alignments need a task about two texts, not {type(task).__name__}")
    task.check_rows(rows)
    converted = []
    for row in rows:
        n, m = (len(task.tokens(text)) for text in row.x)
        if outside := [(i, j) for i, j in row.gold.possible if i >= n or j >= m]:
            raise LCLRError(
                f"{row.origin}: the link {outside[0][0]}-{outside[0][1]}, counted from 0, is "
                f"outside texts of {n} and {m} tokens. Links are a-b; if they count from 1, give "
                "--first-index 1, or alignments.first_index=1 for train"
            )
        arrays = np.zeros((len(row.gold), n, m), bool)
        for array, links in zip(arrays, row.gold, strict=True):
            array[*np.reshape(links, (-1, 2)).astype(int).T] = True
        converted.append(replace(row, gold=GoldLinks(*arrays)))
    return converted


def compare_alignments(predictor: PairPredictor, rows: Sequence[Row]) -> Agreement:
    """Figures over the links of all checked `rows` together."""
    records, hits, counts = [], np.zeros(3, int), np.zeros(3, int)
    for row, record in zip(rows, predictor.as_written.predict(rows), strict=True):
        hits += [sum(gold[i, j] for i, j in record["alignment"]) for gold in row.gold]
        counts += [gold.sum() for gold in row.gold]
        records.append(record | {"gold_alignment": np.argwhere(row.gold.wanted).tolist()})
    hit, gold = GoldLinks(*hits.tolist()), GoldLinks(*counts.tolist())
    found = sum(len(record["alignment"]) for record in records)
    metrics = {
        "alignment_precision": hit.wanted / max(found, 1),
        "alignment_recall": hit.wanted / max(gold.wanted, 1),
        _F1: 2 * hit.wanted / max(found + gold.wanted, 1),
        "aer": 1 - (hit.sure + hit.possible) / max(found + gold.sure, 1),
    }
    return Agreement(metrics, records)
