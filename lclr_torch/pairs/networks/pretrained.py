"""What the models with a pretrained encoder of sentences share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any, ClassVar

import torch

from lclr_torch.data.rows import Row, chunks
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.learning.examples import Batch, batch_of
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.network import NetworkSpec
from lclr_torch.learning.models.spec import Column, ParameterGroup, Setup, Start, Terms
from lclr_torch.learning.models.weights import BIAS, zero_scorer
from lclr_torch.learning.scorers.linear import LinearScorer
from lclr_torch.learning.task import Task
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.pairs.networks.encoder import PairEncoder
from lclr_torch.pairs.sentences.task import SentenceTask
from lclr_torch.reporting.run_files import ENCODER
from lclr_torch.resources.piece_encoder import set_precision
from lclr_torch.resources.pretrained import pretrained, untrained

_ENCODER = "encoder"  # what explanations call its share of a score
_ROWS_TO_CENTRE_ON = 64


@dataclass(frozen=True, kw_only=True)
class PretrainedSpec(NetworkSpec):
    """conf/model describes the settings. The scorer has an `encoder` and a linear `rest`."""

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    frozen: bool = False
    head_speed: float = 1.0
    joint = True  # both sides are encoded as one sequence; a subclass may make this a setting

    unused_keys: ClassVar = (
        *NetworkSpec.unused_keys,
        "trainer.starts",
        "task.wordnet",
        "task.encoder",
        "task.interactions",
        "task.roles",
        "task.evidence",
    )
    default_temperature: ClassVar = 0.0
    warms_up: ClassVar = True
    max_grad_norm: ClassVar = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.head_speed < inf:
            raise LCLRError(f"model.head_speed must be positive and finite, got {self.head_speed}")

    @abstractmethod
    def around(self, encoder: PairEncoder, rest: LinearScorer, task: Any, layer: ILPLayer) -> LCLR:
        """The module. `rest` has the bias, and the penalties of soft rules."""

    def task_for(self, task: Task) -> Task:
        if not isinstance(task, SentenceTask):
            raise UnsupportedError(
                f"model={self.name} reads sentences; choose task=paraphrase, rte or "
                "answer_selection"
            )
        return task.without_features()

    def build(self, task: Task, layer: ILPLayer) -> LCLR:
        return self._built(*pretrained(self.encoder), task, layer)

    @torch.no_grad()
    def start(self, setup: Setup) -> Start:
        """The pretrained model, with a bias that centres the scores of the training rows."""
        task, rows = setup.task, setup.rows
        model = self.build(task, setup.layer).to(setup.device)
        some = batch_of(rows[:: max(len(rows) // _ROWS_TO_CENTRE_ON, 1)], task.encode)
        model.scorer.rest.u[-1] = setup.neutral_score - model(some).value.mean(dim=0)
        set_precision(model, setup.precision)
        return Start(model)

    def check_rows(self, task: Task, model: LCLR, rows: Sequence[Row]) -> None:
        for some in chunks(rows):
            model.scorer.encoder.tokenised(batch_of(some, task.encode))

    def parameter_groups(self, model: LCLR) -> list[ParameterGroup]:
        encoder = dict.fromkeys(model.scorer.encoder.parameters())
        heads = [weights for weights in model.parameters() if weights not in encoder]
        trained = [weights for weights in encoder if weights.requires_grad]
        return [ParameterGroup(heads, self.head_speed), ParameterGroup(trained)]

    def terms(
        self, task: Task, model: LCLR, batch: Batch, chosen: Sequence[int], column: Column
    ) -> list[Terms]:
        *parts, whole = super().terms(task, model, batch, chosen, column)
        bias = model.scorer.rest.u[-1, *column].item()
        named = [{_ENCODER: sum(part.values())} for part in parts]
        return [*named, {_ENCODER: whole[BIAS] - bias, BIAS: bias}]

    def save(self, model: LCLR, folder: Path) -> None:
        model.scorer.encoder.save(folder / ENCODER)

    def restore(self, task: Task, layer: ILPLayer, folder: Path) -> LCLR:
        return self._built(*untrained(folder / ENCODER), task, layer)

    def _built(self, tokenizer: Any, transformer: Any, task: Any, layer: ILPLayer) -> LCLR:
        options = {"joint": self.joint, "symmetric": task.covered == "ab", "frozen": self.frozen}
        encoder = PairEncoder(tokenizer, transformer, **options)
        return self.around(encoder, zero_scorer(task), task, layer).eval()
