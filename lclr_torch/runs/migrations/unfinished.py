"""Jobs that an earlier release began: their checkpoints and their settings."""

from collections.abc import Callable, Mapping

from lclr_torch.runs.migrations import Tree
from lclr_torch.runs.migrations.runs import name_options, renamed_encoder

# What a job that began before one of these keys existed has for it.
_IMPLIED = {
    "data.grouped_split": False,
    "model.anchor": 0,
    "model.word_scores": False,
    "trainer.temperature": 0,
    "trainer.final_temperature": 0,
    "trainer.two_stage_ties": "solver",
    "task.mined": 0,
    "task.sounds": True,
    "task.longest": [1, 1],
}
_FROM_CHECKPOINT = {"task.folding": "spelling", "task.match_words": False, "solver.name": "kernels"}


def migrated_checkpoint(state: Tree, version: int) -> Tree:
    if version == 1:
        state = _checkpoint_from_1(state)
    if version <= 2:
        state = _checkpoint_from_2(state)
    return state


def earlier_settings(saved: Mapping, read_checkpoint: Callable[[], Tree | None]) -> Tree:
    """By dotted key: the options under which the job with this config goes on as it began."""
    known = {
        f"{group}.{key}": value
        for group, keys in saved.items()
        if isinstance(keys, Mapping)
        for key, value in keys.items()
    }
    implied = {key: value for key, value in _IMPLIED.items() if known.get(key, value) == value}
    implied |= {key: value for key, value in _FROM_CHECKPOINT.items() if known.get(key) == value}
    if "trainer.two_stage_ties" not in known and (checkpoint := read_checkpoint()):
        implied |= checkpoint["settings"]
        if known.get("solver.name") == "highs":
            implied.pop("solver.name", None)
    return implied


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


def _checkpoint_from_2(state: Tree) -> Tree:
    """Version 2 kept in the checkpoint what are now settings."""
    settings = {f"task.{option}": value for option, value in name_options(state).items()}
    if not state.get("diagrams"):
        settings["solver.name"] = "kernels"
    return state | {"settings": settings}
