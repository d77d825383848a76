"""The models with a pretrained encoder: from their settings, to a folder, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from lclr_torch.data.rows import Row
from lclr_torch.errors import LCLRError
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.model import LCLR
from lclr_torch.nn.neural import Classifier, PooledScorer, TransformerScorer
from lclr_torch.nn.reader import PairReader
from lclr_torch.tasks.task import Task, chunks
from lclr_torch.tasks.weights import zero_scorer
from lclr_torch.text.pretrained import pretrained, untrained
from lclr_torch.training.team import ALONE, Team

_FOLDER = "encoder"
_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}
_ROWS_TO_CENTRE_ON = 64


@dataclass(frozen=True, kw_only=True)
class Network:
    """docs/neural.md describes the settings. With `pooling` it is the plain classifier."""

    encoder: str
    frozen: bool
    joint: bool = True
    pooling: str | None = None

    def start(self, task: Task, layer: ILPLayer, rows: Sequence[Row], device: Any) -> LCLR:
        """The pretrained model, with a bias that puts the scores of `rows` around zero."""
        model = self._around(*pretrained(self.encoder, key="model.encoder"), task, layer).to(device)
        some = rows[:: max(len(rows) // _ROWS_TO_CENTRE_ON, 1)]
        with torch.no_grad():
            model.scorer.rest.u[-1] = -model(_batch_of(task, some)).value.mean()
        return model

    def restored(self, task: Task, layer: ILPLayer, folder: Path) -> LCLR:
        """The model of a saved run, still without its weights."""
        with torch.random.fork_rng(devices=[]):
            return self._around(*untrained(folder / _FOLDER), task, layer)

    def _around(self, tokenizer: Any, encoder: Any, task: Any, layer: ILPLayer) -> LCLR:
        symmetric, rest = task.covered == "ab", zero_scorer(task)
        reader = PairReader(
            tokenizer, encoder, joint=self.joint, symmetric=symmetric, frozen=self.frozen
        )
        if self.pooling is not None:
            return Classifier(PooledScorer(reader, rest, pooling=self.pooling), layer).eval()
        scorer = TransformerScorer(reader, rest, covered=task.covered, edges=task.has_edges)
        return LCLR(scorer, layer).eval()


def save_encoder(model: LCLR, folder: Path) -> None:
    """Its config and tokenizer. Its weights are saved with the heads'."""
    model.scorer.reader.encoder.config.save_pretrained(folder / _FOLDER)
    model.scorer.reader.tokenizer.save_pretrained(folder / _FOLDER)


def check_lengths(task: Task, model: LCLR, rows: Sequence[Row]) -> None:
    if reader := getattr(model.scorer, "reader", None):
        for some in chunks(rows):
            reader.tokenised(_batch_of(task, some))


def device_named(name: str, team: Team = ALONE) -> torch.device:
    try:
        device = team.placed(torch.device(name))
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise LCLRError(f"cannot use device={name}: {str(error).splitlines()[0]}") from error
    return device


def precision_named(name: str) -> torch.dtype:
    if name not in _PRECISIONS:
        raise LCLRError(f"precision must be {' or '.join(_PRECISIONS)}, got {name!r}")
    return _PRECISIONS[name]


def _batch_of(task: Task, rows: Sequence[Row]) -> Any:
    return replace(task.encode([row.x for row in rows]), ids=[f"({row.origin})" for row in rows])
