"""A run's folder: safetensors and JSON, no pickle. See docs/reference/run_folder.md."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load as tensors_from_bytes
from safetensors.torch import save as tensors_to_bytes
from torch import nn

from lclr_torch.data.sources import items_of
from lclr_torch.data.text_files import path_of
from lclr_torch.errors import LCLRError
from lclr_torch.learning.distributed import device_named
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.spec import ModelSpec
from lclr_torch.learning.models.two_stage import TwoStageSpec
from lclr_torch.learning.models.weights import weight_names
from lclr_torch.learning.task import Task, keep_revision, revision_of, with_labels
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.pairs.calibration import CALIBRATION_FILE
from lclr_torch.pairs.files.readers import ReadOptions
from lclr_torch.runs.digests import digest
from lclr_torch.runs.migrations import FORMAT_VERSION, check_version, migrated_run
from lclr_torch.runs.run import Run
from lclr_torch.support.discovery import is_import_path
from lclr_torch.support.files import json_line, write_atomically, write_json
from lclr_torch.support.serialisation import Description, description_of, rebuilt
from lclr_torch.support.trust import Allowed

MANIFEST = "model.json"
_WEIGHTS = "model.safetensors"
_READING = "usual_columns", "positive_label"
_PREDICTIONS = {
    "test": "predictions.jsonl",
    "dev": "dev_predictions.jsonl",
    "alignments": "alignment_predictions.jsonl",
}


def save(run: Run, folder: Path, *, solver: dict[str, Any]) -> None:
    """Write the run. The manifest comes last, so a folder that has one is complete.

    Args:
        solver: the arguments of the run's `ILPLayer`.
    """
    modules = _modules(run.model, run.two_stage)
    # Copies, since safetensors refuses weights that a network has tied.
    weights = {
        name: tensor.cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in modules.state_dict().items()
    }
    write_atomically(folder / _WEIGHTS, tensors_to_bytes(weights))
    run.spec.save(run.model, folder)
    write_json(folder / "metrics.json", run.metrics, indent=2)
    for split, name in _PREDICTIONS.items():
        if split in run.predictions:
            lines = "".join(map(json_line, run.predictions[split]))
            write_atomically(folder / name, lines.encode())
    manifest = {
        "format_version": FORMAT_VERSION,
        "task": _plain_if_built_in(description_of(run.task)),
        "labels": description_of(run.task.label_kind),
        "model": description_of(run.spec),
        "two_stage": next((name for name, own in modules.items() if own is run.two_stage), None),
        "diagrams": run.two_stage is None or run.two_stage.layer.solver.diagrams,
        "loss": run.loss,
        "probabilities": run.probabilities,
        "solver": solver,
        "reading": {key: getattr(run.reading, key) for key in _READING},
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
        allow: your own rules, task class or model spec, as objects or as import paths that may be
            imported; and by name, a parser or an encoder that may be downloaded or run.
        device: where a network runs.
    """
    folder = path_of(path)
    if not isinstance(task, Task | None):
        raise LCLRError(f"task must be an instance of a subclass of lclr.Task, got {task!r}")
    allowed = list(items_of([allow] if isinstance(allow, str) else allow, "allow to be a list"))
    if not (folder / MANIFEST).is_file():
        raise LCLRError(f"{folder} is not the folder of a finished run: it has no {MANIFEST}")
    try:
        with torch.random.fork_rng(devices=[]):  # building a network draws random weights
            run = _read(folder, task, allowed)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise LCLRError(f"the run in {folder} is damaged: {error!r}") from error
    if run.spec.uses_device:
        run.model.to(device_named(device))
    return run


def _read(folder: Path, task: Task | None, allowed: list) -> Run:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    check_version(manifest["format_version"], folder)
    manifest, weights = migrated_run(manifest, tensors_from_bytes((folder / _WEIGHTS).read_bytes()))
    task = task or rebuilt(_plain_if_built_in(manifest["task"]), Task, allowed)
    task, layer = _restored(task, manifest, allowed), ILPLayer(**manifest["solver"])
    spec = rebuilt(manifest["model"], ModelSpec, allowed)
    model = spec.restore(task, layer, folder)
    two_stage = model if manifest["two_stage"] == "model" else None
    if manifest["two_stage"] == "two_stage":
        two_stage = TwoStageSpec().restore(task, ILPLayer(**manifest["solver"]), folder)
    if two_stage is not None:
        two_stage.layer._use_diagrams(manifest.get("diagrams", False))
    try:
        _modules(model, two_stage).eval().load_state_dict(weights)
    except RuntimeError as error:
        raise LCLRError(
            f"the weights in {folder} do not fit the model; the folder is damaged, or the code "
            f"that builds the model has changed: {' '.join(str(error).split())}"
        ) from error
    predictions = {
        split: list(map(json.loads, (folder / name).read_bytes().splitlines()))
        for split, name in _PREDICTIONS.items()
        if (folder / name).exists()
    }
    metrics, loss = json.loads((folder / "metrics.json").read_bytes()), manifest["loss"]
    run = Run(task, model, two_stage, loss, metrics, predictions, spec, manifest["probabilities"])
    run.folder = folder
    run.reading = ReadOptions(**{key: manifest["reading"][key] for key in _READING})
    if (folder / CALIBRATION_FILE).exists():
        run.calibration = json.loads((folder / CALIBRATION_FILE).read_bytes())
    return run


def _plain_if_built_in(task: Description) -> Description:
    """A built-in task keeps all in its state, where a rule is imported only if it is allowed."""
    return task if is_import_path(task["name"]) else task | {"arguments": [[], {}]}


def _restored(task: Task, manifest: dict[str, Any], allowed: list) -> Task:
    if description_of(task.label_kind) != manifest["labels"]:
        trusted = [*allowed, type(task.label_kind)]
        task = with_labels(task, rebuilt(manifest["labels"], LabelKind, trusted))
    task.allowed = allowed
    keep_revision(task, manifest)
    task.restore(manifest["task_state"])
    if digest(weight_names(task)) != manifest["features_sha256"]:
        name = manifest["task"]["name"]
        raise LCLRError(f"{type(task).__name__} lacks the features that {name} had in this run")
    return task


def _modules(model: LCLR, two_stage: LCLR | None) -> nn.ModuleDict:
    apart = {} if two_stage is None or two_stage is model else {"two_stage": two_stage}
    return nn.ModuleDict({"model": model} | apart)
