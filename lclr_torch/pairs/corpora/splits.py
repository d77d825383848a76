"""The splits of a job's rows and of its gold alignments, in which no text is seen twice."""

import logging
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from lclr_torch.data.clusters import Cluster, by_key, by_links
from lclr_torch.data.rows import Corpus, Row
from lclr_torch.data.splits import USUAL_SIZES, Clustering, Sizes, Splits, split
from lclr_torch.errors import LCLRError
from lclr_torch.learning.task import Task
from lclr_torch.pairs.corpora.noise import with_noise
from lclr_torch.pairs.gold import GoldAlignments, checked_links
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.task import PairTask
from lclr_torch.pairs.text.letters import tidy
from lclr_torch.runs.reading import Reader

log = logging.getLogger(__name__)

Identity = Callable[[str], str]  # equal for two ways of writing one text
_NOT_A_WORD = re.compile(r"-[lr][rsc]b-|[\W_]")  # the Penn Treebank spells a bracket -LRB-


def job_splits(
    task: Task,
    data: Corpus | Mapping[str, Any],
    alignments: Corpus | None = None,
    *,
    reader: Reader,
    seed: int,
    sizes: Sizes = USUAL_SIZES,
    alignment_sizes: Sizes = USUAL_SIZES,
    grouped: bool = True,
    noise: float = 0.0,
) -> tuple[Splits, GoldAlignments]:
    """The splits of the data, and those of the gold alignments, any of which may be empty.

    Args:
        data: a corpus, or the sources of "train", "dev" and "test" for `reader`. A task that learns
            from text alone needs no "train" if it has alignments, since it takes their texts.
        grouped: whether rows that share a group or a text stay together. If not, only pairs with
            the same first text do.
        noise: how many clauses of other rows go into a text, on average.
    """
    clustering = clustering_of(task, grouped=grouped)
    aligned = GoldAlignments([], [], [])
    if alignments is not None:
        links = split(alignments, seed, alignment_sizes, clustering, section="alignments")
        aligned = GoldAlignments(*(checked_links(task, rows) for rows in vars(links).values()))
    from_text_alone = isinstance(task, PairTask) and task.learns_from_text_alone
    if not isinstance(data, Corpus):
        if data.get("train") is None:
            if not (from_text_alone and (rows := aligned.train or aligned.test)):
                raise LCLRError("data=files needs data.train=FILE")
            data = {**data, "train": [row.x.as_record() | {"group": row.group} for row in rows]}
        data = _corpus(task, data, reader)
    splits = with_noise(split(data, seed, sizes, clustering), noise, seed)
    if aligned.test and not from_text_alone:
        splits = _without_texts_of(aligned.test, splits)
    return splits, aligned


def _corpus(task: Task, sources: Mapping[str, Any], reader: Reader) -> Corpus:
    read = {"train": list(reader.rows(task, sources["train"], labelled=True))}
    like_train = reader.for_inputs_like(read["train"])
    for name in ("dev", "test"):
        if sources.get(name) is not None:
            read[name] = list(like_train.rows(task, sources[name], labelled=True))
    reader.check_fields(task, [row for rows in read.values() for row in rows])
    return Corpus(**read)


def clustering_of(task: Task, *, grouped: bool = True) -> Clustering:
    """Any task may be given a file of pairs, but only one about texts knows when two are one."""
    if not grouped:
        return lambda rows: by_key(_first_texts(rows))
    return partial(_by_group_and_texts, task.identity if isinstance(task, PairTask) else tidy)


def unseen(rows: Sequence[Row], held_out: Iterable[Row]) -> list[Row]:
    """The rows that share no text with `held_out`, however it is cased, spaced or punctuated."""

    def keys(row: Row) -> list[str]:
        return [_NOT_A_WORD.sub("", tidy(text).casefold()) for text in row.x]

    taken = {key for row in held_out for key in keys(row)}
    return [row for row in rows if taken.isdisjoint(keys(row))]


def _first_texts(rows: Sequence[Row]) -> list[Hashable]:
    """In any letter case. A row that is no pair has its position instead."""
    return [row.x.a.casefold() if isinstance(row.x, Pair) else k for k, row in enumerate(rows)]


def _by_group_and_texts(identity: Identity, rows: Sequence[Row]) -> list[Cluster]:
    """With no groups and no other shared texts, these are split just as by first texts."""
    fold = cache(lambda text: identity(text).casefold())
    return by_links([_links(row, fold) for row in rows], _first_texts(rows))


def _links(row: Row, fold: Identity) -> tuple[Hashable, ...]:
    """The group, the pair in either order, a, and b. A negative's b is the weakest link."""
    # A column of whole numbers with a gap is saved as 1.0, 2.0, … in some files and not in others.
    group = ("group", tidy(row.group).casefold().removesuffix(".0")) if row.group else None
    if not isinstance(row.x, Pair):
        return group, None, None, None, None
    a, b = map(fold, row.x)
    second = (None, b) if row.label is False else (b, None)
    return group or a, frozenset((a, b)), a, *second


def _without_texts_of(test: Sequence[Row], splits: Splits) -> Splits:
    """Alignment corpora are drawn from yes/no corpora, so their test pairs are in ours."""
    train, dev = unseen(splits.train, test), unseen(splits.dev, test)
    if not train or not dev:
        raise LCLRError(
            f"every {'dev' if train else 'training'} row shares a text with the test alignments, "
            "and such rows are left out; give other data or other alignments.test"
        )
    if count := len(splits.train) + len(splits.dev) - len(train) - len(dev):
        log.info("left out %d yes/no rows that share a text with the test alignments", count)
    return replace(splits, train=train, dev=dev)
