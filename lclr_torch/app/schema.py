"""The config's types and the limits on its values. The defaults are in conf/."""

from dataclasses import dataclass, field
from math import inf
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from lclr_torch.errors import LCLRError

SIZES = ("train_size", "dev_size", "test_size")
_MOST_NOISE = 10


def _require(holds: bool, key: str, what: str, value: Any) -> None:
    if not holds:
        raise LCLRError(f"{key} must be {what}, got {value}")


@dataclass
class TransliterationConfig:
    _target_: str = "lclr_torch.tasks.transliteration.task.Transliteration"
    negatives: int = MISSING
    hard_share: float = MISSING
    mined: int = MISSING
    any_order: bool = MISSING


@dataclass
class SentenceTaskConfig:
    _target_: str = MISSING
    graph: str = "tree"
    parser: str = "en_core_web_sm"
    wordnet: str | None = "auto"
    encoder: str | None = "auto"
    edges: bool = True
    constraints: list[Any] = field(default_factory=list)
    on_infeasible: str = "error"


def _require_sizes(config: Any, group: str) -> None:
    for key in SIZES:
        size = getattr(config, key)
        _require(size is None or size > 0, f"{group}.{key}", "positive", size)


@dataclass
class DataConfig:
    name: str = MISSING
    seed: int = 0
    train_size: int | None = None
    dev_size: int | None = None
    test_size: int | None = None
    noise: float = 0.0
    positive_label: str | None = None

    def __post_init__(self) -> None:
        _require(self.seed >= 0, "data.seed", "at least 0", self.seed)
        _require(0 <= self.noise <= _MOST_NOISE, "data.noise", f"0 to {_MOST_NOISE}", self.noise)
        _require_sizes(self, "data")


@dataclass
class NamesConfig(DataConfig):
    language: str = MISSING


@dataclass
class FilesConfig(DataConfig):
    train: str | None = None
    dev: str | None = None
    test: str | None = None
    encoding: str | None = None
    columns: list[str] | None = None


@dataclass
class AlignmentsConfig:
    name: str = MISSING
    train_size: int | None = None
    dev_size: int | None = None
    test_size: int | None = None
    possible: bool = False

    def __post_init__(self) -> None:
        _require_sizes(self, "alignments")


@dataclass
class AlignmentFilesConfig(AlignmentsConfig):
    train: str | None = None
    dev: str | None = None
    test: str | None = None
    encoding: str | None = None


@dataclass
class TrainerConfig:
    """A learner's own keys are the arguments of the class that `learner` names."""

    name: str = MISSING
    learner: Any = None
    C: float = 1.0
    two_stage_C: float = 1.0
    epochs: int = 1
    batch_size: int | None = None

    def __post_init__(self) -> None:
        for key in ("C", "two_stage_C", "epochs", "batch_size"):
            value = getattr(self, key)
            _require(
                value is None or 0 < value < inf, f"trainer.{key}", "positive and finite", value
            )


@dataclass
class SubgradientConfig(TrainerConfig):
    optimizer: Any = MISSING
    schedule: Any = None


@dataclass
class ShortcutConfig(TrainerConfig):
    tolerance: float = MISSING


@dataclass
class AlternatingConfig(TrainerConfig):
    tolerance: float = MISSING
    min_drop: float = MISSING


@dataclass
class IndirectConfig(AlternatingConfig):
    gold_C: float = MISSING
    labels: bool = True


@dataclass
class ModelConfig:
    name: str = MISSING


@dataclass
class NetworkConfig(ModelConfig):
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    frozen: bool = False
    head_speed: float = MISSING


@dataclass
class TransformerConfig(NetworkConfig):
    joint: bool = True


@dataclass
class ClassifierConfig(NetworkConfig):
    pooling: str = "mean"


@dataclass
class SolverConfig:
    name: str = MISSING
    workers: int = 1
    warm_start: bool = False
    time_limit: float | None = None


@dataclass
class Config:
    task: Any = MISSING
    data: DataConfig = MISSING
    alignments: AlignmentsConfig | None = None
    model: ModelConfig = MISSING
    trainer: TrainerConfig = MISSING
    loss: Any = MISSING
    solver: SolverConfig = MISSING
    tuned: Any = MISSING
    seed: int = 0
    progress: bool = True
    overwrite: bool = False
    resume: str | None = None
    checkpoint_seconds: float = 300.0
    device: str = "cpu"
    precision: str = "float32"

    def __post_init__(self) -> None:
        _require(self.seed >= 0, "seed", "at least 0", self.seed)
        seconds = self.checkpoint_seconds
        _require(seconds >= 0, "checkpoint_seconds", "at least 0", seconds)
        _require(self.resume in (None, "auto"), "in a config file, resume", "auto", self.resume)


def register() -> None:
    store = ConfigStore.instance()
    store.store("lclr_schema", Config)
    store.store("transliteration_schema", TransliterationConfig)
    store.store("sentence_task_schema", SentenceTaskConfig)
    store.store("corpus_schema", DataConfig)
    store.store("names_schema", NamesConfig)
    store.store("files_schema", FilesConfig)
    store.store("transformer_schema", TransformerConfig)
    store.store("classifier_schema", ClassifierConfig)
    store.store("subgradient_schema", SubgradientConfig)
    store.store("shortcut_schema", ShortcutConfig)
    store.store("alternating_schema", AlternatingConfig)
    store.store("indirect_schema", IndirectConfig)
    store.store("alignments_schema", AlignmentsConfig)
    store.store("alignment_files_schema", AlignmentFilesConfig)
