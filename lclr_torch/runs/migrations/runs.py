"""Finished runs that an earlier release saved."""

import re
from collections.abc import Mapping
from typing import Any

from lclr_torch.runs.migrations import Tree

# A dict in a list was always an input, and never a row.
_READING_2 = {
    "fields": {},
    "input_fields": [],
    "input_roles": ["x", "label", "gold", "id", "group"],
}
_SENTENCES_2 = {"interactions": None, "contrasts": False, "roles": None, "evidence": False}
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


def migrated_run(manifest: Tree, weights: Tree) -> tuple[Tree, Tree]:
    if manifest["format_version"] == 1:
        manifest, weights = _run_from_1(manifest, weights)
    if manifest["format_version"] <= 2:
        manifest = _manifest_from_2(manifest)
    return manifest, weights


def name_options(saved: Tree) -> Tree:
    """The options of `task=transliteration` that versions 1 and 2 gave a number."""
    revision = saved.get("task_revision", 1)
    return {"folding": "full" if revision >= 2 else "spelling", "match_words": revision >= 3}


def renamed_encoder(weights: Mapping[str, Any]) -> Tree:
    old, new = "scorer.reader.encoder.", "scorer.encoder.transformer."
    return {name.replace(old, new): tensor for name, tensor in weights.items()}


def _run_from_1(manifest: Tree, weights: Tree) -> tuple[Tree, Tree]:
    """Version 1 did not name its model, so this tells it by the tensors."""
    weights = renamed_encoder(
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
        weights = {name.replace("two_stage.", "model."): tensor for name, tensor in weights.items()}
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
    """In version 2 the solver broke two-stage's ties, and in version 1 it had no diagrams."""
    manifest, state = manifest | {"reader": "pairs"}, manifest["task_state"]
    manifest["reading"] = manifest["reading"] | _READING_2
    if manifest["two_stage"] is not None:
        is_model, solver = manifest["two_stage"] == "model", dict(manifest["solver"])
        if solver["solver"] == "auto" and not manifest.get("diagrams"):
            solver["solver"] = "kernels"
        manifest["two_stage"] = {"is_model": is_model, "ties": "solver", "solver": solver}
        if is_model:
            manifest["solver"] = solver
    if manifest["labels"]["name"] in ("yes_no", "graded"):  # which ignored any arguments
        manifest["labels"] = manifest["labels"] | {"arguments": [[], {}]}
    if _has_keys(state, "entries", "hard_share", "any_order"):
        manifest["task_state"] = _names_from_2(state) | name_options(manifest)
    elif _has_keys(state, "annotator", "options", "vocabulary"):
        manifest["task_state"] = state | {"options": _SENTENCES_2 | state["options"]}
    return manifest


def _has_keys(state: Any, *keys: str) -> bool:
    """A built-in task is told by its state, since a user's subclass has another name."""
    return isinstance(state, dict) and state.keys() >= set(keys)


def _names_from_2(state: Tree) -> Tree:
    """Version 2 did not record the lengths of the training names, so ordinary ones stand in."""
    absent: Tree = {"sounds": True, "longest": [1, 1], "full_names": [[], []]}
    state = absent | state
    (a, b), (sample, first_letters) = state["longest"], state["full_names"]
    # Where one character spells a segment of several letters, it may be a whole name.
    lengths = {
        "a": [1 if b > 1 else 2, _MOST_LETTERS],
        "b": [1 if a > 1 else 2, _MOST_LETTERS],
        "ratio": [1 / (_ORDINARY_RATIO * max(b / 2, 1)), _ORDINARY_RATIO * max(a / 2, 1)],
    }
    # It marked two letters that sound alike by adding a half to their count.
    first_letters = [[a, b, int(count), count % 1 > 0] for a, b, count in first_letters]
    full_names = {"first_letters": first_letters, "sample": sample}
    return state | {"lengths": lengths, "full_names": full_names}
