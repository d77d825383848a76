"""What earlier releases saved, in the current format. See docs/reference/run_folder.md."""

import re
from collections.abc import Mapping
from typing import Any

from lclr_torch.errors import LCLRError

FORMAT_VERSION = 3

# Released configs and YAML files name these, so they keep working after a move.
MOVED_TARGETS = {"lclr_torch.training.fine_tuning.warm_up": "warm_up"}
RETIRED_SCHEMAS = [
    f"{name}_schema"
    for name in ("transformer", "classifier", "subgradient", "shortcut", "alternating", "indirect")
]

# What a run that was started before these keys has for them.
IMPLIED_SETTINGS = {
    "data.grouped_split": False,
    "model.anchor": 0,
    "model.word_scores": False,
    "trainer.temperature": 0,
    "trainer.final_temperature": 0,
    "task.mined": 0,
    "task.sounds": True,
    "task.longest": [1, 1],
}

Tree = dict[str, Any]

_MOST_LETTERS, _ORDINARY_RATIO = 128, 5
_TASKS_1 = {
    "transliteration": "Transliteration",
    "paraphrase": "Paraphrase",
    "rte": "Entailment",
    "answer_selection": "AnswerSelection",
}
_TENSORS_1 = {
    "against.u": "model.against.u",
    "two_stage.u": "two_stage.scorer.u",
    "heuristic.u": "two_stage.heuristic.u",
}


def check_version(version: Any, what: object) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise LCLRError(
            f"{what} has format version {version}, and this release reads versions up to "
            f"{FORMAT_VERSION}; upgrade lclr-torch"
        )


def migrated_run(manifest: Tree, weights: Tree) -> tuple[Tree, Tree]:
    if manifest["format_version"] == 1:
        manifest, weights = _run_from_1(manifest, weights)
    return (_manifest_from_2(manifest) if manifest["format_version"] <= 2 else manifest), weights


def migrated_checkpoint(state: Tree, version: int) -> Tree:
    return _checkpoint_from_1(state) if version == 1 else state


def _run_from_1(manifest: Tree, weights: Tree) -> tuple[Tree, Tree]:
    """Version 1 did not name its model, so this tells it by the tensors."""
    weights = _renamed_encoder(
        {
            _TENSORS_1.get(name, re.sub(r"^model\.", "model.scorer.", name)): tensor
            for name, tensor in weights.items()
        }
    )
    settings = dict(manifest["network"] or {})
    two_stage = "two_stage" if "two_stage.scorer.u" in weights else None
    if settings:
        model = "transformer" if settings["pooling"] is None else "classifier"
        del settings["pooling" if model == "transformer" else "joint"]
    elif "model.scorer.u" in weights:
        model = "sum" if "model.against.u" in weights else "linear"
    else:
        model, two_stage = "two_stage", "model"
        weights = {name.replace("two_stage.", "model."): own for name, own in weights.items()}
    task = _TASKS_1.get(manifest["task"], manifest["task"])
    added = {
        "task": {"name": task, "arguments": manifest["task_arguments"]},
        "labels": {"name": "yes_no", "arguments": [[], {}]},
        "model": {"name": model, "arguments": [[], settings]},
        "two_stage": two_stage,
        "probabilities": manifest["loss"] == "logistic",
    }
    return manifest | added, weights


def _manifest_from_2(manifest: Tree) -> Tree:
    """Version 2 did not record the lengths of the training names, so ordinary ones stand in."""
    state = manifest["task_state"]
    if not (isinstance(state, dict) and state.keys() >= {"entries", "hard_share", "any_order"}):
        return manifest
    absent: Tree = {"sounds": True, "longest": [1, 1], "full_names": [[], []]}
    state = absent | state
    (a, b), (sample, first_letters) = state["longest"], state["full_names"]
    # Where one character spells a segment of several letters, it may be a whole name.
    lengths = {
        "a": [1 if b > 1 else 2, _MOST_LETTERS],
        "b": [1 if a > 1 else 2, _MOST_LETTERS],
        "ratio": [1 / (_ORDINARY_RATIO * max(b / 2, 1)), _ORDINARY_RATIO * max(a / 2, 1)],
    }
    added = {"lengths": lengths, "full_names": {"first_letters": first_letters, "sample": sample}}
    return manifest | {"task_state": state | added}


def _checkpoint_from_1(state: Tree) -> Tree:
    """In version 1 each learner kept its own position."""
    learner, results = dict(state["learner"]), dict(state["watch"])
    by_rounds = {"epoch": learner.get("done"), "rng": state["rng"], "weights": None}
    position, solves = learner.pop("position", by_rounds), results.pop("solves")
    results["best_merit"] = results.pop("best_figure")
    results["best_weights"] = _renamed_encoder(results["best_weights"])
    return state | {
        "model": _renamed_encoder(state["model"]),
        "learner": learner,
        "converged": learner.get("settled", False),
        "position": position,
        "results": results,
        "solves": solves,
    }


def _renamed_encoder(weights: Mapping[str, Any]) -> Tree:
    old, new = "scorer.reader.encoder.", "scorer.encoder.transformer."
    return {name.replace(old, new): tensor for name, tensor in weights.items()}
