"""The public API, a line for each promise. To record additions:

python -m tests.surface
"""

import inspect
from collections import ChainMap
from collections.abc import Iterator
from functools import reduce
from importlib.resources import files
from pathlib import Path

import cvxpy as cp
import torch
from omegaconf import OmegaConf

import lclr_torch as lclr
from lclr_torch.app.cli import _parsers
from lclr_torch.app.composition import composed
from lclr_torch.data.rows import Row
from lclr_torch.learning.problem import TrainingProblem
from lclr_torch.pairs.text.parses import ParsedPair, chain
from lclr_torch.runs.explanation import Explanation

RECORD = Path(__file__).with_name("surface.txt")
# Other modules use these, but the manual does not offer them.
_INTERNAL = {
    "Batch": ("slots", "anchor", "group", "agreeing"),
    "LCLR": ("part_scores", "named_parameters", "anchored", "current_temperature"),
    "LinearScorer": ("owner", "extra_repr"),
    "Run": (
        "describe_settings",
        "finish",
        "pictures",
        "prediction_files",
        "predictor",
        "probabilities",
        "reader",
        "save_settings",
        "spec",
        "stream_predictions",
        "stream_table",
    ),
    "PairRun": (
        "describe_settings",
        "k_best",
        "pictures",
        "prediction_files",
        "predictor",
        "predictor_class",
        "reader",
        "save_settings",
        "screening",
        "stream_links",
        "task",
    ),
    "Space": (
        "added",
        "alternatives",
        "box",
        "check_boolean",
        "declared",
        "integers",
        "name",
        "of_variables",
        "positions",
        "soft_rows",
        "structure_at",
        "has_auxiliaries",
        "mask",
        "obeying",
        "obeys_added",
        "part_groups",
        "spec",
        "auxiliaries",
        "draw",
        "is_lazy",
        "key",
        "length_axes",
        "rules",
        "separators",
        "narrowed",
        "part",
        "places",
        "program",
        "replace",
        "slices",
        "split",
        "structure",
        "within",
    ),
    "LCLRError": ("at", "origin"),
    "Explanation": ("glossary", "verdict", "structure", "threshold", "pixels"),
    "Task": ("glossary", "smooth_accuracy"),
    "TextEncoder": ("setting", "library", "vectors", "pieces", "prepare", "save", "extra_repr"),
    "CRF": ("extra_repr",),
    "ILPLayer": ("solve",),
    "Solution": ("parts", "layout"),
}


_LEARNER = """C epochs gold_weight converged start steps step end_epoch state_dict load_state_dict
    label_kinds needs_linear_model allows_mining allows_ranks"""
# Of these classes the manual offers a few members only.
_OFFERED = {
    "Classes": "__init__",
    "Grades": "",
    "NoLabels": "",
    "extend.Capabilities": "can_sum mines",
    "extend.FeatureSpec": "around regulariser default_lr",
    "extend.LabelKind": "default_loss dev_metric label_of targets prediction metrics",
    "extend.Learner": _LEARNER,
    "extend.Loss": "__call__ label_kinds is_log_likelihood",
    "extend.NetworkSpec": "build_scorer regulariser default_lr",
    "extend.Structure": "blocks constraints lazy_cuts space",
    "extend.YesNo": "",
}


def python_names() -> Iterator[str]:
    public = {name: getattr(lclr, name) for name in lclr.__all__}
    for module in ("extend", "losses", "spaces"):
        own = public.pop(module)
        public |= {f"{module}.{name}": getattr(own, name) for name in own.__all__}
    for name, value in (public | {"Explanation": Explanation}).items():
        yield name
        for member, item in _members(name, value).items():
            yield from _signature(f"{name}.{member}".rstrip("."), item)


def _members(name, value) -> dict:
    if not inspect.isclass(value):
        return {"": value}
    if name in _OFFERED:
        inherited = ChainMap(*map(_declared, value.__mro__))
        return {member: inherited[member] for member in _OFFERED[name].split()}
    # Users get these, and do not make them.
    is_made = value not in (lclr.Run, lclr.PairRun, Explanation, lclr.Solution, lclr.Space)
    return {
        member: item
        for member, item in _declared(value).items()
        if (member == "__init__" and is_made)
        or not (member.startswith("_") or member in _INTERNAL.get(name, ()))
    }


def _declared(cls) -> dict:
    return vars(cls) | inspect.get_annotations(cls)


def attributes() -> Iterator[str]:
    """Those that only an instance has, and those of objects that users' code is given."""
    model, parse = lclr.LCLR(lclr.LinearScorer({"a": 1})), chain(["a"])
    one = lclr.spaces.tagging(1, 1)
    offered = {
        "Classes": (lclr.Classes([0, 1]), "classes"),
        "Distribution": (
            model.layer.distribution(torch.zeros(1), one),
            "log_partition marginals entropy log_prob sample exact converged mode kl cross_entropy "
            "condition rsample",
        ),
        "CRF": (lclr.CRF(1), "transitions start_transitions end_transitions"),
        "Formula": (lclr.logic(cp.Variable(boolean=True)), "shape T any all"),
        "Space": (one, "__and__"),
        "Family": (lclr.Family, "__call__"),
        "ILPLayer": (model.layer, "solves"),
        "LCLR": (model, "scorer layer"),
        "LinearScorer": (model.scorer, "u"),
        "Routing": (model.layer.route(one), "name reason has_distribution"),
        "pair": (ParsedPair(parse, parse), "a b"),
        "pair.a": (parse, "words lemmas tags heads labels entities edges"),
        "problem": (TrainingProblem(*[None] * 6), "model data loss C rng backward"),
        "row": (Row(0), "x label id gold h"),
    }
    for name, (instance, members) in offered.items():
        yield from (f"{name}.{member}" for member in members.split() if hasattr(instance, member))
    yield from (f"ILPLayer.solves[{route}]" for route in model.layer.solves)


def _signature(name, item) -> Iterator[str]:
    yield name
    if inspect.isfunction(function := getattr(item, "__func__", item)):
        for position, each in enumerate(inspect.signature(function).parameters.values()):
            place = "keyword" if each.kind is each.KEYWORD_ONLY else position
            optional = "" if each.default is each.empty else ", optional"
            if not each.name.startswith("_"):
                yield f"{name}({each.name}: {place}{optional})"


def flags() -> Iterator[str]:
    for command, parser in _parsers()[1].items():
        for action in parser._actions:
            yield f"lclr {command} {(action.option_strings or [action.metavar])[-1]}"


def config_keys() -> Iterator[str]:
    root = Path(str(files("lclr_torch.conf")))
    for path in root.glob("*/**/*.yaml"):
        group = path.parent.relative_to(root).as_posix()
        yield f"{group}={path.stem}"
        if not group.startswith(("experiment", "hydra")):
            config = OmegaConf.to_container(composed([f"{group}={path.stem}"]))
            keys, prefix = reduce(dict.get, group.split("/"), config), group.replace("/", ".")
            yield from (f"{group}={path.stem} {prefix}.{key}" for key in keys)
            yield from (key for key in config if key != "hydra")


def surface() -> set[str]:
    return {*python_names(), *attributes(), *flags(), *config_keys()}


def recorded() -> set[str]:
    return set(RECORD.read_text().splitlines())


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded() | surface())))
