"""The config's types and the limits on its values. The defaults are in conf/.

A model, a loss and a learner have no schema here: their keys are the arguments of their class.
"""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from lclr_torch.errors import LCLRError
from lclr_torch.migrations import RETIRED_SCHEMAS

SIZES = ("train_size", "dev_size", "test_size")
_MOST_NOISE = 10


def _require(holds: bool, key: str, what: str, value: Any) -> None:
    if not holds:
        raise LCLRError(f"{key} must be {what}, got {value}")


@dataclass
class TransliterationConfig:
    _target_: str = "Transliteration"
    negatives: int = MISSING
    hard_share: float = MISSING
    mined: int | None = MISSING
    any_order: bool = MISSING
    sounds: bool = True
    longest: list[int] | None = None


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
    interactions: bool | None = None


@dataclass
class WordAlignmentConfig:
    _target_: str = "WordAlignment"
    encoder: str = MISSING
    layer: int | None = MISSING
    most: list[int] = MISSING
    negatives: int = MISSING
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
    train_links: str | None = None
    dev_links: str | None = None
    test_links: str | None = None
    first_index: int = 0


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
    labels: str | None = None
    model: Any = MISSING
    trainer: Any = MISSING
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
    store.store("word_alignment_schema", WordAlignmentConfig)
    store.store("corpus_schema", DataConfig)
    store.store("names_schema", NamesConfig)
    store.store("files_schema", FilesConfig)
    store.store("alignments_schema", AlignmentsConfig)
    store.store("alignment_files_schema", AlignmentFilesConfig)
    for name in RETIRED_SCHEMAS:
        store.store(name, {})
