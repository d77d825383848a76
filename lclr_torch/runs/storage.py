"""A run's folder: safetensors and JSON, no pickle. docs/runs.md describes the format."""

import json
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load as tensors_from_bytes
from safetensors.torch import save as tensors_to_bytes
from torch import Tensor

from lclr_torch.data.readers import ReadOptions
from lclr_torch.errors import LCLRError
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.nn.model import LCLR, TwoStage
from lclr_torch.nn.summed import SumModel
from lclr_torch.runs.run import Run
from lclr_torch.tasks.imports import Allowed, granted, path_of
from lclr_torch.tasks.task import Task
from lclr_torch.tasks.weights import weight_names, zero_scorer

FORMAT_VERSION = 1
MANIFEST = "model.json"
_WEIGHTS = "model.safetensors"
_PREDICTIONS = {
    "test": "predictions.jsonl",
    "dev": "dev_predictions.jsonl",
    "alignments": "alignment_predictions.jsonl",
}
_BUILT_IN = {
    "transliteration": "lclr_torch.tasks.transliteration.task.Transliteration",
    "paraphrase": "lclr_torch.tasks.sentences.paraphrase.Paraphrase",
    "rte": "lclr_torch.tasks.sentences.entailment.Entailment",
    "answer_selection": "lclr_torch.tasks.sentences.answer_selection.AnswerSelection",
}


def save(run: Run, folder: Path, *, solver: dict[str, Any]) -> None:
    """Write the run. The manifest comes last, so a folder that has one is complete.

    Args:
        solver: the arguments of the run's `ILPLayer`.
    """
    scorers = {} if run.model is run.two_stage else {"model": run.model.scorer}
    if isinstance(run.model, SumModel):
        scorers["against"] = run.model.against
    if run.two_stage is not None:
        scorers |= {"two_stage": run.two_stage.scorer, "heuristic": run.two_stage.heuristic}
    weights = {f"{name}.u": scorer.u.detach().cpu() for name, scorer in scorers.items()}
    (folder / _WEIGHTS).write_bytes(tensors_to_bytes(weights))
    write_json(folder / "metrics.json", run.metrics, indent=2)
    for split, name in _PREDICTIONS.items():
        if split in run.predictions:
            (folder / name).write_text("".join(map(json_line, run.predictions[split])), "utf-8")
        else:
            (folder / name).unlink(missing_ok=True)
    manifest = {
        "format_version": FORMAT_VERSION,
        "task": _task_name(run.task),
        "loss": run.loss,
        "solver": solver,
        "reading": {key: getattr(run.reading, key) for key in ("usual_columns", "positive_label")},
        "features_sha256": digest(weight_names(run.task)),
        "task_state": run.task.state(),
    }
    write_json(folder / MANIFEST, manifest)
    run.folder = folder


def load(path: str | Path, *, task: Task | None = None, allow: Allowed = ()) -> Run:
    """Open a saved run. No code in the folder is run, and none that it names unless allowed.

    Args:
        task: for a run of your own task, an instance of it.
        allow: your own rules or task class, as objects or as import paths that may be imported.
    """
    folder = Path(path).expanduser()
    if not (folder / MANIFEST).is_file():
        raise LCLRError(f"{folder} is not the folder of a finished run: it has no {MANIFEST}")
    try:
        return _read(folder, task, [allow] if isinstance(allow, str) else list(allow))
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise LCLRError(f"the run in {folder} is damaged: {error!r}") from error


def _read(folder: Path, task: Task | None, allowed: Allowed) -> Run:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format_version"] != FORMAT_VERSION:
        raise LCLRError(
            f"{folder} has format version {manifest['format_version']}, and this release reads "
            f"version {FORMAT_VERSION}; upgrade lclr-torch"
        )
    task = _restored(task, manifest, allowed)
    weights = tensors_from_bytes((folder / _WEIGHTS).read_bytes())
    scorers = {name.removesuffix(".u"): _scorer(task, u) for name, u in weights.items()}
    layer, two_stage = ILPLayer(**manifest["solver"]), None
    if "two_stage" in scorers:
        two_stage = TwoStage(scorers["two_stage"], scorers["heuristic"], layer)
    model = two_stage if two_stage and "model" not in scorers else LCLR(scorers["model"], layer)
    if "against" in scorers:
        model = SumModel(scorers["model"], scorers["against"], layer)
    predictions = {
        split: list(map(json.loads, (folder / name).read_bytes().splitlines()))
        for split, name in _PREDICTIONS.items()
        if split != "alignments" or (folder / name).exists()
    }
    metrics = json.loads((folder / "metrics.json").read_bytes())
    reading = ReadOptions(**manifest["reading"])
    return Run(task, model, two_stage, manifest["loss"], metrics, predictions, folder, reading)


def _restored(task: Task | None, manifest: dict[str, Any], allowed: Allowed) -> Task:
    name = manifest["task"]
    if task is None:
        task = (resolve_name(_BUILT_IN[name]) if name in _BUILT_IN else granted(name, allowed))()
    task.allowed = allowed
    task.restore(manifest["task_state"])
    if digest(weight_names(task)) != manifest["features_sha256"]:
        raise LCLRError(f"{type(task).__name__} lacks the features that {name} had in this run")
    return task


def _scorer(task: Task, u: Tensor) -> LinearScorer:
    scorer = zero_scorer(task)
    if u.shape != scorer.u.shape:
        raise ValueError(f"{len(u)} weights for {len(scorer.u)} features")
    scorer.load_state_dict({"u": u})
    return scorer


def _task_name(task: Task) -> str:
    path = path_of(type(task))
    return next((name for name, built_in in _BUILT_IN.items() if built_in == path), path)


def digest(values: Iterable) -> str:
    return sha256(json.dumps(list(values), default=repr).encode()).hexdigest()


def json_line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=float) + "\n"


def write_json(path: Path, value: Any, *, indent: int | None = None) -> None:
    path.write_text(json.dumps(value, indent=indent, default=float) + "\n", "utf-8")
