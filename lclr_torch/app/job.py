"""One training job: a composed config becomes plain objects, and they become a saved run."""

import logging
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from lclr_torch.app.folder import open_folder, recorded
from lclr_torch.app.gold import gold_splits, without_test_pairs
from lclr_torch.app.plan import plan_of
from lclr_torch.app.schema import SIZES, Config, DataConfig, FilesConfig, NamesConfig
from lclr_torch.data.cldr import cldr
from lclr_torch.data.readers import ReadOptions
from lclr_torch.data.rows import Corpus
from lclr_torch.data.sentence_corpora import msrp, paws, rte, wikiqa
from lclr_torch.data.splits import Splits, split
from lclr_torch.data.wikidata import wikidata
from lclr_torch.errors import LCLRError
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.reporting.dashboard import Dashboard
from lclr_torch.reporting.events import Reporters
from lclr_torch.reporting.history import History
from lclr_torch.reporting.terminal import Terminal
from lclr_torch.runs.fitting import check_splits, fit
from lclr_torch.runs.run import Run, read_rows
from lclr_torch.runs.storage import MANIFEST, save
from lclr_torch.tasks.imports import path_of
from lclr_torch.tasks.task import Task

log = logging.getLogger(__name__)

_NAMES = {"cldr": cldr, "wikidata": wikidata}
_SENTENCES: dict[str, Callable[[], Corpus]] = {
    "msrp": msrp,
    "rte2": partial(rte, 2),
    "rte3": partial(rte, 3),
    "paws": paws,
    "wikiqa": wikiqa,
}


def run_job(
    composed: DictConfig, folder: Path, *, task: Task | None = None, data: Any = None
) -> Run:
    """Check everything that can be checked, then train into `folder`."""
    settings = cast(dict, OmegaConf.to_container(composed, resolve=True))
    if task is not None:
        settings["task"] = {"_target_": path_of(type(task))}
    if data is not None:
        settings["data"] = {f.name: settings["data"][f.name] for f in fields(DataConfig)}
        settings["data"]["name"] = "given in Python"
    if (folder / MANIFEST).exists() and not composed.overwrite:
        raise LCLRError(f"{folder} already holds a run; choose another, or add overwrite=true")
    with recorded(folder, settings):
        config = cast(Config, OmegaConf.to_object(composed))
        if task is None:
            task = instantiate(composed.task, _convert_="all")
        return _train(config, settings, folder, task, data)


def _train(config: Config, settings: dict, folder: Path, task: Task, data: Any) -> Run:
    solver = asdict(config.solver)
    solver["solver"] = solver.pop("name")
    layer, plan = ILPLayer(**solver), plan_of(config, task)
    splits = _splits(config.data, task, data)
    aligned = gold_splits(config.alignments, task, seed=config.data.seed)
    splits = without_test_pairs(splits, aligned)
    check_splits(task, splits)

    open_folder(folder, settings, splits, aligned)
    log.info("%d training, %d dev and %d test rows", *map(len, vars(splits).values()))
    with (
        closing(Dashboard(folder, settings)) as dashboard,
        closing(Terminal(folder, plan.title, bar=config.progress)) as terminal,
    ):
        reporters = Reporters(dashboard, History(folder), terminal)
        run = fit(task, splits, aligned, plan, layer, reporters)
        run.reading = ReadOptions(
            usual_columns=settings["data"].get("columns"), positive_label=config.data.positive_label
        )
        save(run, folder, solver=solver)
        reporters.finish(run.metrics)
    return run


def _splits(config: DataConfig, task: Task, given: Any) -> Splits:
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
        corpus = _SENTENCES[config.name]()
    else:
        raise LCLRError(f"there is no corpus named {config.name!r}; choose one with data=NAME")
    sizes = {key: getattr(config, key) for key in SIZES}
    return split(corpus, seed=config.seed, noise=config.noise, **sizes)


def _own_corpus(task: Task, sources: Mapping[str, Any], config: DataConfig) -> Corpus:
    if "train" not in sources or sources.keys() - {"train", "dev", "test"}:
        raise LCLRError(f"data needs the key train, and may have dev and test; got {list(sources)}")
    options = ReadOptions(positive_label=config.positive_label)
    if isinstance(config, FilesConfig):
        options = replace(options, encoding=config.encoding, columns=config.columns)
    present = {name: source for name, source in sources.items() if source is not None}
    return Corpus(**{k: read_rows(task, v, options, labelled=True) for k, v in present.items()})
