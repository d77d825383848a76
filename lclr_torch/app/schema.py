"""The config's types and the limits on its values. The defaults are in conf/."""

from dataclasses import dataclass
from math import inf
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from lclr_torch.errors import LCLRError


def _require(holds: bool, key: str, what: str, value: Any) -> None:
    if not holds:
        raise LCLRError(f"{key} must be {what}, got {value}")


@dataclass
class TransliterationConfig:
    _target_: str = "lclr_torch.tasks.transliteration.task.Transliteration"
    negatives: int = MISSING
    hard_share: float = MISSING


@dataclass
class DataConfig:
    name: str = MISSING
    seed: int = 0
    train_size: int | None = None
    dev_size: int | None = None
    test_size: int | None = None

    def __post_init__(self) -> None:
        _require(self.seed >= 0, "data.seed", "at least 0", self.seed)
        for key in ("train_size", "dev_size", "test_size"):
            size = getattr(self, key)
            _require(size is None or size > 0, f"data.{key}", "positive", size)


@dataclass
class NamedCorpusConfig(DataConfig):
    language: str = MISSING


@dataclass
class FilesConfig(DataConfig):
    train: str | None = None
    dev: str | None = None
    test: str | None = None
    encoding: str | None = None
    columns: list[str] | None = None


@dataclass
class TrainerConfig:
    """A learner's own keys are the arguments of the class that `learner` names."""

    name: str = MISSING
    learner: Any = None
    C: float = 1.0
    two_stage_C: float = 1.0
    epochs: int = 1
    batch_size: int = 256

    def __post_init__(self) -> None:
        for key in ("C", "two_stage_C", "epochs", "batch_size"):
            value = getattr(self, key)
            _require(0 < value < inf, f"trainer.{key}", "positive and finite", value)


@dataclass
class SubgradientConfig(TrainerConfig):
    optimizer: Any = MISSING
    schedule: Any = MISSING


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
    model: Any = MISSING
    trainer: TrainerConfig = MISSING
    loss: Any = MISSING
    solver: SolverConfig = MISSING
    seed: int = 0
    progress: bool = True
    overwrite: bool = False

    def __post_init__(self) -> None:
        _require(self.seed >= 0, "seed", "at least 0", self.seed)


def register() -> None:
    store = ConfigStore.instance()
    store.store("lclr_schema", Config)
    store.store("transliteration_schema", TransliterationConfig)
    store.store("named_corpus_schema", NamedCorpusConfig)
    store.store("files_schema", FilesConfig)
    store.store("subgradient_schema", SubgradientConfig)
