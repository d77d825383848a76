"""Jobs that an earlier release began: their overrides, configs, hashes and checkpoints.

What is saved may come from anyone, and is still untrusted afterwards. A job needs its overrides
before it has torch, so importing this module imports none.
"""

from collections.abc import Callable, Iterable
from typing import Any

from lclr_torch.runs.migrations import Tree
from lclr_torch.runs.migrations.runs import name_options, renamed_encoder

_TIES = "trainer", "two_stage_ties"  # the first key of version 3
# The options that say what a job did if it began before their keys existed.
_OPTIONS = {
    _TIES: "solver",
    ("trainer", "temperature"): 0,
    ("trainer", "final_temperature"): 0,
    ("trainer", "gold_weight"): 0,
    ("trainer", "starts"): 1,
    ("data", "grouped_split"): False,
    ("alignments", "first_index"): 0,
    ("model", "anchor"): 0,
    ("model", "word_scores"): False,
    ("task", "mined"): 0,
    ("task", "sounds"): True,
    ("task", "longest"): [1, 1],
    ("task", "folding"): "spelling",
    ("task", "match_words"): False,
    ("task", "contrasts"): False,
    ("task", "roles"): None,
    ("task", "evidence"): False,
}


def migrated_override(override: str) -> str:
    """Version 1 named a built-in schedule by its import path."""
    return override.replace("lclr_torch.training.fine_tuning.warm_up", "warm_up")


def migrated_config(saved: Tree, today: Tree, read_checkpoint: Callable[[], Tree | None]) -> Tree:
    """The saved config, with a value for each newer key that the job's config has today."""
    if _has(saved, *_TIES):
        return saved
    # Versions 1 and 2 kept some options in the checkpoint. A finished run has none, and is opened
    # with the options of its manifest, whatever the config says.
    checkpoint = read_checkpoint() or {}
    options = _OPTIONS | {("task", key): value for key, value in name_options(checkpoint).items()}
    config = {key: dict(keys) if isinstance(keys, dict) else keys for key, keys in saved.items()}
    for (group, key), value in options.items():
        if _has(today, group, key) and isinstance(config.get(group), dict):
            config[group].setdefault(key, value)
    if checkpoint and not checkpoint.get("diagrams") and _value(config, "solver", "name") == "auto":
        config["solver"]["name"] = config["tuned"]["solver"] = "kernels"
    return config


def kept_defaults(config: Tree) -> Tree:
    """By dotted key: the defaults that the job with this migrated config began with."""
    kept = {f"tuned.{key}": value for key, value in config.get("tuned", {}).items()}
    if _value(config, *_TIES) == _OPTIONS[_TIES]:
        for (group, key), value in _OPTIONS.items():
            if _value(config, group, key) == value:
                kept[f"{group}.{key}"] = value
    return kept


def migrated_hashes(saved: Any, today: Tree, rows: Iterable) -> Any:
    """What provenance.json has for a split. An older hash becomes today's, if it is of these rows.

    Before version 3, a large array might be hashed item by item, and annotations were not hashed.
    """
    from lclr_torch.runs.digests import content, digest  # late: it imports torch

    if not isinstance(saved, dict) or saved.keys() != {"rows", "sha256"}:
        return saved
    same = saved["sha256"] == today["sha256"] or saved["sha256"] == digest(rows, content)
    return today if same else saved


def migrated_checkpoint(state: Tree, version: int) -> Tree:
    """A job that began before there was a smooth accuracy goes on without one."""
    return {"smooths": False} | (_checkpoint_from_1(state) if version == 1 else state)


def _has(config: Tree, group: str, key: str) -> bool:
    return _value(config, group, key) is not ...


def _value(config: Tree, group: str, key: str) -> Any:
    keys = config.get(group)
    return keys.get(key, ...) if isinstance(keys, dict) else ...


def _checkpoint_from_1(state: Tree) -> Tree:
    """In version 1 each learner kept its own position."""
    learner, results = dict(state["learner"]), dict(state["watch"])
    by_rounds = {"epoch": learner.get("done"), "rng": state["rng"], "weights": None}
    position, solves = learner.pop("position", by_rounds), results.pop("solves")
    results["best_merit"] = results.pop("best_figure")
    results["best_weights"] = renamed_encoder(results["best_weights"])
    return state | {
        "model": renamed_encoder(state["model"]),
        "learner": learner,
        "converged": learner.get("settled", False),
        "position": position,
        "results": results,
        "solves": solves,
    }
