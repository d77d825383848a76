"""The group `alignments`: gold alignments to train on, to choose by and to test against."""

import logging
from dataclasses import replace
from typing import Any

from lclr_torch.app.corpora import identity_of
from lclr_torch.app.schema import (
    SIZES,
    AlignmentFilesConfig,
    AlignmentsConfig,
    DataConfig,
    FilesConfig,
)
from lclr_torch.data.rows import Corpus, Row
from lclr_torch.data.splits import Splits, split
from lclr_torch.errors import LCLRError
from lclr_torch.learning.task import Task
from lclr_torch.pairs.files.alignments import alignment_corpus, read_alignments, unseen
from lclr_torch.pairs.gold import checked_links

log = logging.getLogger(__name__)


def gold_splits(config: AlignmentsConfig | None, task: Task, *, seed: int, grouped: bool) -> Splits:
    """Any of the three may be empty."""
    if config is None:
        return Splits([], [], [])
    if isinstance(config, AlignmentFilesConfig):
        corpus = _own_corpus(config)
    else:
        corpus = alignment_corpus(config.name, possible=config.possible)
    sizes = {key: getattr(config, key) for key in SIZES}
    links = split(
        corpus,
        seed=seed,
        grouped=grouped,
        identity=identity_of(task),
        section="alignments",
        **sizes,
    )
    return Splits(*(checked_links(task, rows) for rows in vars(links).values()))


def texts_of(aligned: Splits, data: DataConfig) -> dict[str, Any] | None:
    """The aligned pairs as the data, if there are some and `data=files` names no training file."""
    if not isinstance(data, FilesConfig) or data.train or not (aligned.train or aligned.test):
        return None
    pairs = [row.x._asdict() | {"group": row.group} for row in aligned.train or aligned.test]
    return {"train": pairs, "dev": data.dev, "test": data.test}


def without_test_pairs(splits: Splits, aligned: Splits) -> Splits:
    """Alignment corpora are drawn from yes/no corpora, so their test pairs are in ours."""
    if not aligned.test:
        return splits
    train, dev = unseen(splits.train, aligned.test), unseen(splits.dev, aligned.test)
    if not train or not dev:
        raise LCLRError(
            f"every {'dev' if train else 'training'} row shares a text with the test alignments, "
            "and such rows are left out; give other data or other alignments.test"
        )
    if count := len(splits.train) + len(splits.dev) - len(train) - len(dev):
        log.info("left out %d yes/no rows that share a text with the test alignments", count)
    return replace(splits, train=train, dev=dev)


def _own_corpus(config: AlignmentFilesConfig) -> Corpus:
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
