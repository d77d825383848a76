"""The groups `data` and `alignments`: named corpora, a user's files or rows, or a task's own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from lclr_torch.app.schema import (
    AlignmentFilesConfig,
    AlignmentsConfig,
    DataConfig,
    FilesConfig,
    NamesConfig,
)
from lclr_torch.data.rows import Corpus, Row
from lclr_torch.data.splits import USUAL_SIZES, Sizes, Splits
from lclr_torch.errors import LCLRError
from lclr_torch.learning.task import Task
from lclr_torch.pairs.corpora.alignments import alignment_corpus
from lclr_torch.pairs.corpora.named import CORPORA, named_corpus
from lclr_torch.pairs.corpora.splits import job_splits
from lclr_torch.pairs.files.alignments import read_alignments
from lclr_torch.pairs.files.reader import PairReader
from lclr_torch.pairs.task import PairTask
from lclr_torch.runs.gold import Gold


def data_splits(
    config: DataConfig, task: Task, given: Any, alignments: AlignmentsConfig | None = None
) -> tuple[Splits, Gold]:
    """The splits of the rows, and those of the gold alignments."""
    if (reader := reader_of(config)).fields and isinstance(task, PairTask):
        raise LCLRError("data.fields is for a task of your own; for two texts, give data.columns")
    gold = None if alignments is None else _alignments(alignments)
    return job_splits(
        task,
        _data(config, task, given),
        gold,
        reader=reader,
        seed=config.seed,
        sizes=_sizes(config),
        alignment_sizes=USUAL_SIZES if alignments is None else _sizes(alignments),
        grouped=config.grouped_split,
        noise=config.noise,
    )


def reader_of(config: DataConfig) -> PairReader:
    fields = {role: name for role, name in vars(config.fields).items() if name is not None}
    reader = PairReader(positive_label=config.positive_label, fields=fields)
    if isinstance(config, FilesConfig):
        return replace(reader, encoding=config.encoding, columns=config.columns)
    return reader


def unused_data_keys(config: DataConfig, task: Task, given: Any) -> Iterator[tuple[str, str]]:
    """Each with what has no use for it."""
    if given is not None:
        keys = ["data.train", "data.dev", "data.test", "data.language"]
        if config.name in CORPORA:
            keys.append("data")
        yield from ((key, "data that is given in Python") for key in keys)
    elif config.name in CORPORA:
        yield "data.positive_label", f"data={config.name}"
    if not task.label_kind.is_yes_no:
        yield "data.positive_label", "labels other than yes and no"


def _sizes(config: DataConfig | AlignmentsConfig) -> Sizes:
    return Sizes(config.train_size, config.dev_size, config.test_size)


def _data(config: DataConfig, task: Task, given: Any) -> Corpus | Mapping[str, Any]:
    if given is None and config.name == "task":
        given = task.data()
    if given is not None:
        return _sources(given if isinstance(given, Mapping) else {"train": given})
    if isinstance(config, FilesConfig):
        return {"train": config.train, "dev": config.dev, "test": config.test}
    language = config.language if isinstance(config, NamesConfig) else None
    return named_corpus(config.name, task.label_kind, language)


def _sources(given: Mapping[str, Any]) -> Mapping[str, Any]:
    if "train" not in given or given.keys() - {"train", "dev", "test"}:
        raise LCLRError(f"data needs the key train, and may have dev and test; got {list(given)}")
    if given["train"] is None:
        raise LCLRError("the data under the key train is None; give rows, a DataFrame or a path")
    return given


def _alignments(config: AlignmentsConfig) -> Corpus:
    if not isinstance(config, AlignmentFilesConfig):
        return alignment_corpus(config.name, possible=config.possible)

    def read(name: str) -> list[Row]:
        path, links = getattr(config, name), getattr(config, f"{name}_links")
        if links and not path:
            raise LCLRError(f"alignments.{name}_links needs its pairs: alignments.{name}=FILE")
        options = {key: getattr(config, key) for key in ("possible", "encoding", "first_index")}
        return read_alignments(path, links=links, **options) if path else []

    if not (config.train or config.test):
        raise LCLRError("alignments=files needs alignments.train=FILE or alignments.test=FILE")
    # Gold is scarce, so none is split off the training file unless a size asks for it.
    return Corpus(
        read("train"),
        None if config.dev_size and not config.dev else read("dev"),
        None if config.test_size and not config.test else read("test"),
    )
