"""A run's folder: safetensors and JSON, no pickle. docs/runs.md describes the format."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load as tensors_from_bytes
from safetensors.torch import save as tensors_to_bytes
from torch import Tensor, contiguous_format, nn

from lclr_torch.data.readers import ReadOptions
from lclr_torch.errors import LCLRError
from lclr_torch.files import json_line, write_atomically, write_json
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.nn.linear import LinearScorer
from lclr_torch.nn.model import LCLR, TwoStage
from lclr_torch.nn.summed import SumModel
from lclr_torch.runs.calibration import CALIBRATION_FILE
from lclr_torch.runs.networks import Network, device_named, save_encoder
from lclr_torch.runs.run import Run
from lclr_torch.tasks.imports import Allowed, granted, path_of
from lclr_torch.tasks.task import Task, keep_revision, revision_of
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
    write_atomically(folder / _WEIGHTS, tensors_to_bytes(_weights_of(run)))
    if run.network is not None:
        save_encoder(run.model, folder)
    write_json(folder / "metrics.json", run.metrics, indent=2)
    for split, name in _PREDICTIONS.items():
        if split in run.predictions:
            write_atomically(
                folder / name, "".join(map(json_line, run.predictions[split])).encode()
            )
        else:
            (folder / name).unlink(missing_ok=True)
    manifest = {
        "format_version": FORMAT_VERSION,
        "task": _task_name(run.task),
        "task_arguments": _arguments_of(run.task),
        "network": run.network and asdict(run.network),
        "loss": run.loss,
        "solver": solver,
        "reading": {key: getattr(run.reading, key) for key in ("usual_columns", "positive_label")},
        "features_sha256": digest(weight_names(run.task)),
        "task_state": run.task.state(),
        **revision_of(run.task),
    }
    write_json(folder / MANIFEST, manifest)
    run.folder = folder


def load(
    path: str | Path, *, task: Task | None = None, allow: Allowed = (), device: str = "cpu"
) -> Run:
    """Open a saved run. No code in the folder is run, and none that it names unless allowed.

    Args:
        task: for a run of your own task, an instance of it.
        allow: your own rules or task class, as objects or as import paths that may be imported.
        device: where a model with an encoder runs.
    """
    folder = Path(path).expanduser()
    if not (folder / MANIFEST).is_file():
        raise LCLRError(f"{folder} is not the folder of a finished run: it has no {MANIFEST}")
    try:
        run = _read(folder, task, [allow] if isinstance(allow, str) else list(allow))
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise LCLRError(f"the run in {folder} is damaged: {error!r}") from error
    if run.network is not None:
        run.model.to(device_named(device))
    return run


def _read(folder: Path, task: Task | None, allowed: Allowed) -> Run:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format_version"] != FORMAT_VERSION:
        raise LCLRError(
            f"{folder} has format version {manifest['format_version']}, and this release reads "
            f"version {FORMAT_VERSION}; upgrade lclr-torch"
        )
    task = _restored(task, manifest, allowed)
    weights = tensors_from_bytes((folder / _WEIGHTS).read_bytes())
    layer, network = ILPLayer(**manifest["solver"]), None
    if manifest["network"] is None:
        model, two_stage = _linear_models(task, weights, layer)
    else:
        network = Network(**manifest["network"])
        model, two_stage = network.restored(task, layer, folder), None
        nn.ModuleDict({"model": model.scorer}).load_state_dict(weights)
    predictions = {
        split: list(map(json.loads, (folder / name).read_bytes().splitlines()))
        for split, name in _PREDICTIONS.items()
        if split != "alignments" or (folder / name).exists()
    }
    metrics = json.loads((folder / "metrics.json").read_bytes())
    reading = ReadOptions(**manifest["reading"])
    run = Run(
        task, model, two_stage, manifest["loss"], metrics, predictions, folder, reading, network
    )
    if (folder / CALIBRATION_FILE).exists():
        run.calibration = json.loads((folder / CALIBRATION_FILE).read_bytes())
    return run


def _restored(task: Task | None, manifest: dict[str, Any], allowed: Allowed) -> Task:
    name = manifest["task"]
    if task is None:
        task = resolve_name(_BUILT_IN[name])() if name in _BUILT_IN else _own(manifest, allowed)
    task.allowed = allowed
    keep_revision(task, manifest)
    task.restore(manifest["task_state"])
    if digest(weight_names(task)) != manifest["features_sha256"]:
        raise LCLRError(f"{type(task).__name__} lacks the features that {name} had in this run")
    return task


def _own(manifest: dict[str, Any], allowed: Allowed) -> Task:
    kind = granted(manifest["task"], allowed)
    if manifest["task_arguments"] is None:
        raise LCLRError(
            f"the arguments of {manifest['task']} were not JSON values, and so were not saved; "
            "open the run with lclr.load(path, task=YOUR_TASK)"
        )
    args, kwargs = manifest["task_arguments"]
    return kind(*args, **kwargs)


def _arguments_of(task: Task) -> Any:
    """A built-in task keeps what it needs in its state."""
    try:
        return None if _task_name(task) in _BUILT_IN else json.loads(json.dumps(task._arguments))
    except (TypeError, ValueError):
        return None


def _weights_of(run: Run) -> dict[str, Tensor]:
    scorers = {} if run.model is run.two_stage else {"model": run.model.scorer}
    if isinstance(run.model, SumModel):
        scorers["against"] = run.model.against
    if run.two_stage is not None:
        scorers |= {"two_stage": run.two_stage.scorer, "heuristic": run.two_stage.heuristic}
    # Copies, since safetensors refuses weights that an encoder has tied.
    weights = nn.ModuleDict(scorers).state_dict().items()
    return {name: own.cpu().clone(memory_format=contiguous_format) for name, own in weights}


def _linear_models(
    task: Task, weights: dict[str, Tensor], layer: ILPLayer
) -> tuple[LCLR, TwoStage | None]:
    scorers = {name.removesuffix(".u"): _scorer(task, u) for name, u in weights.items()}
    two_stage = None
    if "two_stage" in scorers:
        two_stage = TwoStage(scorers["two_stage"], scorers["heuristic"], layer)
        if "model" not in scorers:
            return two_stage, two_stage
    if "against" in scorers:
        return SumModel(scorers["model"], scorers["against"], layer), two_stage
    return LCLR(scorers["model"], layer), two_stage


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
    return sha256(json.dumps(list(values), default=_content).encode()).hexdigest()


def _content(value: Any) -> Any:
    """Of an input that JSON lacks. A repr may cut an array short, or hold an address."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return getattr(value, "__dict__", None) or re.sub(r" at 0x\w+", "", repr(value))
