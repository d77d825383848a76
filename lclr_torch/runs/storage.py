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
from lclr_torch.learning.task import Task, with_labels
from lclr_torch.nn.layer import ILPLayer
from lclr_torch.reporting.run_files import ENCODER, MANIFEST, METRICS, WEIGHTS
from lclr_torch.resources.text_encoder import restoring
from lclr_torch.runs import hub
from lclr_torch.runs.digests import digest
from lclr_torch.runs.migrations import FORMAT_VERSION, check_version
from lclr_torch.runs.migrations.runs import migrated_run
from lclr_torch.runs.reading import Reader
from lclr_torch.runs.run import Run, run_class
from lclr_torch.support.discovery import built_in, is_import_path, stable_name
from lclr_torch.support.files import json_line, write_atomically, write_json
from lclr_torch.support.serialisation import Description, description_of, rebuilt
from lclr_torch.support.trust import Allowed, allowing

_SOLVER_FIELDS = "workers", "warm_start", "time_limit"
_READER_FIELDS = "usual_columns", "positive_label", "fields", "input_fields", "input_roles"


def save(run: Run, folder: Path) -> None:
    """Write the run. The manifest comes last, so a folder that has one is complete."""
    # Copies, since safetensors refuses weights that a network has tied.
    weights = {
        name: tensor.cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in _modules(run.model, run.two_stage).state_dict().items()
    }
    write_atomically(folder / WEIGHTS, tensors_to_bytes(weights))
    run.spec.save(run.model, folder)
    run.save_settings(folder)
    write_json(folder / METRICS, run.metrics, indent=2)
    for split, records in run.predictions.items():
        lines = "".join(map(json_line, records))
        write_atomically(folder / run.prediction_files[split], lines.encode())
    manifest = {
        "format_version": FORMAT_VERSION,
        "task": _plain_if_built_in(description_of(run.task)),
        "labels": description_of(run.task.label_kind),
        "model": description_of(run.spec),
        "two_stage": _two_stage_settings(run),
        "loss": run.loss,
        "probabilities": run.probabilities,
        "solver": _solver_settings(run.model),
        "reader": stable_name(type(run.reader)),
        "reading": {key: getattr(run.reader, key) for key in _READER_FIELDS},
        "features_sha256": digest(weight_names(run.task)),
        "task_state": run.task.state(),
    }
    write_json(folder / MANIFEST, manifest)
    run.folder = folder


def load(
    path: str | Path, *, task: Task | None = None, allow: Allowed = (), device: str = "cpu"
) -> Run:
    """Open a saved run. No code in the folder is run, and none that it names unless allowed.

    Args:
        path: a run's folder, or a repository on the Hugging Face Hub, as `hf://owner/name` or
            `hf://owner/name@revision`.
        task: for a run of your own task, an instance of it.
        allow: your own rules, task class or model spec, as objects or as import paths that may be
            imported; and by name, a parser or an encoder that may be downloaded or run.
        device: where a network runs.
    """
    is_remote = hub.is_address(path)
    folder = hub.downloaded(str(path)) if is_remote else path_of(path)
    if not isinstance(task, Task | None):
        raise LCLRError(f"task must be an instance of a subclass of lclr.Task, got {task!r}")
    allowed = list(items_of([allow] if isinstance(allow, str) else allow, "allow to be a list"))
    if not (folder / MANIFEST).is_file():
        raise LCLRError(f"{path} is not the folder of a finished run: it has no {MANIFEST}")
    try:
        # Building a network draws random weights.
        with allowing(allowed), restoring(folder / ENCODER), torch.random.fork_rng(devices=[]):
            run = _read(folder, task)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise LCLRError(f"the run in {folder} is damaged: {error!r}") from error
    if run.spec.uses_device:
        run.model.to(device_named(device))
    if is_remote:
        run.folder = None  # the hub's cache is not ours to write in
    return run


def _read(folder: Path, task: Task | None) -> Run:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    check_version(manifest["format_version"], folder)
    manifest, weights = migrated_run(manifest, tensors_from_bytes((folder / WEIGHTS).read_bytes()))
    task = _restored(task or rebuilt(_plain_if_built_in(manifest["task"]), Task), manifest)
    spec = rebuilt(manifest["model"], ModelSpec)
    model = spec.restore(task, ILPLayer(**manifest["solver"]), folder)
    two_stage = _restored_two_stage(manifest["two_stage"], task, model, folder)
    try:
        _modules(model, two_stage).eval().load_state_dict(weights)
    except RuntimeError as error:
        raise LCLRError(
            f"the weights in {folder} do not fit the model; the folder is damaged, or the code "
            f"that builds the model has changed: {' '.join(str(error).split())}"
        ) from error
    make_run, make_reader = run_class(task), built_in(manifest["reader"], Reader)
    return make_run(
        task=task,
        model=model,
        spec=spec,
        two_stage=two_stage,
        loss=manifest["loss"],
        probabilities=manifest["probabilities"],
        metrics=json.loads((folder / METRICS).read_bytes()),
        predictions={
            split: list(map(json.loads, (folder / name).read_bytes().splitlines()))
            for split, name in make_run.prediction_files.items()
            if (folder / name).exists()
        },
        folder=folder,
        reader=make_reader(**{key: manifest["reading"][key] for key in _READER_FIELDS}),
    )


def _plain_if_built_in(task: Description) -> Description:
    """A built-in task keeps all in its state, where a rule is imported only if it is allowed."""
    return task if is_import_path(task["name"]) else task | {"arguments": [[], {}]}


def _restored(task: Task, manifest: dict[str, Any]) -> Task:
    if description_of(task.label_kind) != manifest["labels"]:
        with allowing([type(task.label_kind)]):
            task = with_labels(task, rebuilt(manifest["labels"], LabelKind))
    task.restore(manifest["task_state"])
    if digest(weight_names(task)) != manifest["features_sha256"]:
        name = manifest["task"]["name"]
        raise LCLRError(f"{type(task).__name__} lacks the features that {name} had in this run")
    return task


def _solver_settings(model: LCLR) -> dict[str, Any]:
    """As the arguments of `ILPLayer`."""
    solver = model.layer.solver
    return {"solver": solver.name} | {key: getattr(solver, key) for key in _SOLVER_FIELDS}


def _two_stage_settings(run: Run) -> dict[str, Any] | None:
    if (two_stage := run.two_stage) is None:
        return None
    is_model, solver = two_stage is run.model, _solver_settings(two_stage)
    return {"is_model": is_model, "ties": two_stage.ties, "solver": solver}


def _restored_two_stage(saved: Any, task: Task, model: LCLR, folder: Path) -> LCLR | None:
    if saved is None:
        return None
    if not saved["is_model"]:
        model = TwoStageSpec().restore(task, ILPLayer(**saved["solver"]), folder)
    model.ties = saved["ties"]
    return model


def _modules(model: LCLR, two_stage: LCLR | None) -> nn.ModuleDict:
    modules = nn.ModuleDict({"model": model})
    if two_stage is not None and two_stage is not model:
        modules["two_stage"] = two_stage
    return modules
