"""The group `data`: a named corpus, a user's files or rows, or a task's own data."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from lclr_torch.app.schema import SIZES, DataConfig, FilesConfig, NamesConfig
from lclr_torch.data.clusters import Identity
from lclr_torch.data.rows import Corpus
from lclr_torch.data.splits import Splits, split
from lclr_torch.errors import LCLRError
from lclr_torch.learning.task import Task
from lclr_torch.pairs.corpora.cldr import cldr
from lclr_torch.pairs.corpora.sentences import msrp, paws, rte, sick, wikiqa
from lclr_torch.pairs.corpora.wikidata import wikidata
from lclr_torch.pairs.files.readers import ReadOptions
from lclr_torch.pairs.task import PairTask
from lclr_torch.pairs.text.letters import tidy
from lclr_torch.runs.run import rows_of

_NAMES = {"cldr": cldr, "wikidata": wikidata}
_SENTENCES: dict[str, Callable[[ReadOptions], Corpus]] = {
    "msrp": msrp,
    "rte2": partial(rte, 2),
    "rte3": partial(rte, 3),
    "paws": paws,
    "sick": sick,
    "wikiqa": wikiqa,
}


def data_splits(config: DataConfig, task: Task, given: Any) -> Splits:
    if given is None and config.name == "task":
        given = task.data()
    if given is not None:
        corpus = _own_corpus(
            task, given if isinstance(given, Mapping) else {"train": given}, config
        )
    elif isinstance(config, FilesConfig):
        if config.train is None:
            raise LCLRError("data=files needs data.train=FILE")
        paths = {name: getattr(config, name) for name in ("train", "dev", "test")}
        corpus = _own_corpus(task, paths, config)
    elif isinstance(config, NamesConfig) and config.name in _NAMES:
        corpus = _NAMES[config.name](config.language)
    elif config.name in _SENTENCES:
        corpus = _SENTENCES[config.name](ReadOptions(label_kind=task.label_kind))
    else:
        raise LCLRError(f"there is no corpus named {config.name!r}; choose one with data=NAME")
    sizes = {key: getattr(config, key) for key in SIZES}
    options: Any = {"grouped": config.grouped_split, "identity": identity_of(task)}
    return split(corpus, seed=config.seed, noise=config.noise, **sizes, **options)


def identity_of(task: Task) -> Identity:
    """How the task tells that two texts are one. Any task may be given a file of pairs."""
    return task.identity if isinstance(task, PairTask) else tidy


def unused_data_keys(config: DataConfig, task: Task, given: Any) -> Iterator[tuple[str, str]]:
    """Each with what has no use for it."""
    is_named = config.name in _NAMES or config.name in _SENTENCES
    if given is not None:
        keys = ["data.train", "data.dev", "data.test", "data.language", *["data"] * is_named]
        yield from ((key, "data that is given in Python") for key in keys)
    elif is_named:
        yield "data.positive_label", f"data={config.name}"
    if not task.label_kind.is_yes_no:
        yield "data.positive_label", "labels other than yes and no"


def _own_corpus(task: Task, sources: Mapping[str, Any], config: DataConfig) -> Corpus:
    if "train" not in sources or sources.keys() - {"train", "dev", "test"}:
        raise LCLRError(f"data needs the key train, and may have dev and test; got {list(sources)}")
    if sources["train"] is None:
        raise LCLRError("the data under the key train is None; give rows, a DataFrame or a path")
    options = ReadOptions(positive_label=config.positive_label)
    if isinstance(config, FilesConfig):
        options = replace(options, encoding=config.encoding, columns=config.columns)
    present = {name: source for name, source in sources.items() if source is not None}
    return Corpus(**{k: list(rows_of(task, v, options, labelled=True)) for k, v in present.items()})
