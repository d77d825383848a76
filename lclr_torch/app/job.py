"""One training job: a composed config becomes plain objects, and they become a saved run."""

import logging
import platform
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import asdict, fields, replace
from functools import partial
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, cast

from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from lclr_torch.app.schema import Config, DataConfig, FilesConfig, NamesConfig
from lclr_torch.data.cldr import cldr
from lclr_torch.data.readers import ReadOptions
from lclr_torch.data.rows import Corpus
from lclr_torch.data.sentence_corpora import msrp, paws, rte, wikiqa
from lclr_torch.data.splits import Splits, split
from lclr_torch.data.wikidata import wikidata
from lclr_torch.errors import LCLRError
from lclr_torch.losses import LOSSES
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.reporting.dashboard import Dashboard
from lclr_torch.reporting.events import Reporters
from lclr_torch.reporting.terminal import Terminal
from lclr_torch.runs.fitting import Plan, check_splits, fit
from lclr_torch.runs.run import Run, read_rows
from lclr_torch.runs.storage import MANIFEST, digest, save, write_json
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
_LIBRARIES = (
    "lclr-torch",
    "torch",
    "numpy",
    "scipy",
    "numba",
    "highspy",
    "cvxpy",
    "scikit-learn",
    "babel",
    "anyascii",
    "spacy",
    "nltk",
    "transformers",
)


def run_job(
    composed: DictConfig, folder: Path, *, task: Task | None = None, data: Any = None
) -> Run:
    """Check everything that can be checked, then train into `folder`."""
    config = cast(Config, OmegaConf.to_object(composed))
    settings = cast(dict, OmegaConf.to_container(composed, resolve=True))
    if (folder / MANIFEST).exists() and not config.overwrite:
        raise LCLRError(f"{folder} already holds a run; choose another, or add overwrite=true")
    solver = asdict(config.solver)
    solver["solver"] = solver.pop("name")
    layer, plan = ILPLayer(**solver), _plan(config)
    if task is None:
        task = instantiate(composed.task, _convert_="all")
    else:
        settings["task"] = {"_target_": path_of(type(task))}
    if data is not None:
        settings["data"] = {f.name: settings["data"][f.name] for f in fields(DataConfig)}
        settings["data"]["name"] = "given in Python"
    splits = _splits(config.data, task, data)
    check_splits(task, splits)

    _open_folder(folder, settings, splits)
    log.info("%d training, %d dev and %d test rows", *map(len, vars(splits).values()))
    with (
        closing(Dashboard(folder, settings)) as dashboard,
        closing(Terminal(folder, bar=config.progress)) as terminal,
    ):
        reporters = Reporters(dashboard, terminal)
        run = fit(task, splits, plan, layer, reporters)
        run.reading = ReadOptions(
            usual_columns=settings["data"].get("columns"), positive_label=config.data.positive_label
        )
        save(run, folder, solver=solver)
        reporters.finish(run.metrics)
    return run


def _plan(config: Config) -> Plan:
    if config.loss["name"] not in LOSSES or config.model["name"] != "linear":
        raise LCLRError("choose the loss and the model by group, as in loss=logistic model=linear")
    trainer = config.trainer
    return Plan(
        learner=instantiate(trainer.learner, _convert_="all"),
        loss=config.loss["name"],
        two_stage_C=trainer.two_stage_C,
        batch_size=trainer.batch_size,
        seed=config.seed,
    )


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
    sizes = {key: getattr(config, key) for key in ("train_size", "dev_size", "test_size")}
    return split(corpus, seed=config.seed, noise=config.noise, **sizes)


def _own_corpus(task: Task, sources: Mapping[str, Any], config: DataConfig) -> Corpus:
    if "train" not in sources or sources.keys() - {"train", "dev", "test"}:
        raise LCLRError(f"data needs the key train, and may have dev and test; got {list(sources)}")
    options = ReadOptions(positive_label=config.positive_label)
    if isinstance(config, FilesConfig):
        options = replace(options, encoding=config.encoding, columns=config.columns)
    present = {name: source for name, source in sources.items() if source is not None}
    return Corpus(**{k: read_rows(task, v, options, labelled=True) for k, v in present.items()})


def _open_folder(folder: Path, settings: Mapping[str, Any], splits: Splits) -> None:
    """Clear what an earlier run left, and record what this one starts from."""
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / "provenance.json").exists():
        for stale in (folder / MANIFEST, *folder.glob("events.out.tfevents.*")):
            stale.unlink(missing_ok=True)
    OmegaConf.save(OmegaConf.create(dict(settings)), folder / "config.yaml")
    provenance = {
        "python": platform.python_version(),
        "versions": {
            name: each.version for name in _LIBRARIES for each in distributions(name=name)
        },
        "data": {
            name: {"rows": len(rows), "sha256": digest((row.x, row.label) for row in rows)}
            for name, rows in vars(splits).items()
        },
    }
    write_json(folder / "provenance.json", provenance, indent=2)
