"""The public API, a line for each promise. To record additions:

python -m tests.surface > tests/surface.txt
"""

import inspect
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from omegaconf import OmegaConf

import lclr_torch as lclr
from lclr_torch.app.api import _composed
from lclr_torch.app.cli import _parser
from lclr_torch.runs.explanation import Explanation
from lclr_torch.runs.run import Run

_GROUPS = "task", "data", "alignments", "model", "trainer", "loss", "solver"
# Other modules use these, but the manual does not offer them.
_INTERNAL = {
    "Batch": ("slots", "parses"),
    "LinearScorer": ("owner", "extra_repr"),
    "Run": ("network", "reading"),
    "Space": (
        "added",
        "part",
        "places",
        "program",
        "replace",
        "slices",
        "split",
        "structure",
        "within",
    ),
    "Task": (
        "allowed",
        "check_all",
        "check_fit",
        "check_labels",
        "feasible",
        "mine",
        "mines",
        "numbered_labels",
        "readings",
    ),
}


def python_names() -> Iterator[str]:
    public = {name: getattr(lclr, name) for name in lclr.__all__}
    for module in ("losses", "spaces"):
        own = public.pop(module)
        public |= {f"{module}.{name}": getattr(own, name) for name in own.__all__}
    for name, value in (public | {"Run": Run, "Explanation": Explanation}).items():
        yield name
        members = (
            vars(value) | getattr(value, "__annotations__", {})
            if inspect.isclass(value)
            else {"": value}
        )
        for member, item in members.items():
            if member == "__init__" and value in (Run, Explanation, lclr.Solution, lclr.Space):
                continue  # users get these, and do not make them
            if member == "__init__" or not (
                member.startswith("_") or member in _INTERNAL.get(name, ())
            ):
                yield from _signature(f"{name}.{member}".rstrip("."), item)


def _signature(name, item) -> Iterator[str]:
    yield name
    if inspect.isfunction(function := getattr(item, "__func__", item)):
        for position, each in enumerate(inspect.signature(function).parameters.values()):
            place = "keyword" if each.kind is each.KEYWORD_ONLY else position
            optional = "" if each.default is each.empty else ", optional"
            yield f"{name}({each.name}: {place}{optional})"


def flags() -> Iterator[str]:
    [commands] = _parser()._subparsers._group_actions
    for command, parser in commands.choices.items():
        for action in parser._actions:
            yield f"lclr {command} {(action.option_strings or [action.metavar])[-1]}"


def config_keys() -> Iterator[str]:
    root = Path(str(files("lclr_torch.conf")))
    for path in root.glob("*/**/*.yaml"):
        group = path.parent.relative_to(root).as_posix()
        yield f"{group}={path.stem}"
        if group in _GROUPS:
            config = OmegaConf.to_container(_composed([f"{group}={path.stem}"]))
            yield from (f"{group}={path.stem} {group}.{key}" for key in config[group])
            yield from (key for key in config if key != "hydra")


def surface() -> set[str]:
    return {*python_names(), *flags(), *config_keys()}


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
