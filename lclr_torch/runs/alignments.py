"""Gold alignments under a task: checked against its tokens, trained on, and compared with."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.labels.kind import Record
from lclr_torch.metrics import Metrics
from lclr_torch.runs.inference import Predictor
from lclr_torch.tasks.pairs import PairTask
from lclr_torch.tasks.task import Task

ALIGNMENT_F1 = "alignment_f1"


class Agreement(NamedTuple):
    metrics: Metrics
    records: list[Record]  # each row's prediction, with its `gold_alignment`


def as_structures(task: Task, rows: Sequence[Row]) -> list[Row]:
    """`rows`, with their links as the gold of the block `match`."""
    if not rows:
        return []
    if not isinstance(task, PairTask):
        raise UnsupportedError(f"alignments need a task about two texts, not {type(task).__name__}")
    converted = []
    task.check_all(rows)
    for row in rows:
        n, m = (len(task.tokens(text)) for text in row.x)
        match = np.zeros((n, m), bool)
        for i, j in row.gold:
            if i >= n or j >= m:
                raise LCLRError(
                    f"{row.origin}: the link {i}-{j} is outside texts of {n} and {m} tokens; "
                    "links are a-b, and count from 0"
                )
            match[i, j] = True
        converted.append(replace(row, gold={"match": match}))
    return converted


def compare_alignments(predictor: Predictor, rows: Sequence[Row]) -> Agreement:
    """Precision, recall and F1 over the links of all `rows` together. No rows give no figures."""
    records, hits, found, wanted = [], 0, 0, 0
    for row, record in zip(rows, predictor.predict(rows, as_written=True), strict=True):
        gold = row.gold["match"]
        hits += sum(bool(gold[i, j]) for i, j in record["alignment"])
        found += len(record["alignment"])
        wanted += int(gold.sum())
        records.append(record | {"gold_alignment": np.argwhere(gold).tolist()})
    metrics = {
        "alignment_precision": hits / max(found, 1),
        "alignment_recall": hits / max(wanted, 1),
        ALIGNMENT_F1: 2 * hits / max(found + wanted, 1),
    }
    return Agreement(metrics if rows else {}, records)
