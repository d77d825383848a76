"""Finding built-in classes and functions by their stable names, with no table of them.

Configs and saved runs hold these names, so that a file can move. Users' code goes by import path.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from inspect import isclass, isfunction
from pathlib import Path
from types import ModuleType
from typing import Any

from lclr_torch.errors import LCLRError
from lclr_torch.support.imports import imported, path_of

_ROOT = Path(__file__).parents[1]


def stable_name(code: Any) -> str:
    """A built-in's own `name` or else its Python name; for a user's code, its import path."""
    if code.__module__.startswith("lclr_torch."):
        return vars(code).get("name", code.__name__)
    return path_of(code)


def is_import_path(name: str) -> bool:
    return "." in name


@cache  # since a search reads every source file
def built_in(name: str, base: type | None = None, *, package: str = "") -> Any:
    """The subclass of `base` that has this stable name; with no base, any class or function."""
    word = re.escape(name)
    for module in modules_of(package, matching=rf'(class|def) {word}\b| name(: \S+)? = "{word}"'):
        for code in vars(module).values():
            fits = (
                issubclass(code, base or object) if isclass(code) else isfunction(code) and not base
            )
            if fits and code.__module__ == module.__name__ and stable_name(code) == name:
                return code
    raise LCLRError(f"{name!r} is not built in; code of your own needs its import path")


def named_class(name: str, base: type) -> Any:
    """The class that trusted code names: a built-in one, or else a user's by its import path."""
    return imported(name) if is_import_path(name) else built_in(name, base)


def modules_of(package: str, *, matching: str = "") -> Iterator[ModuleType]:
    """Those whose source matches the pattern. No other is imported, since some are slow."""
    for path in sorted(_ROOT.joinpath(*package.split(".")).rglob("[!_]*.py")):
        if re.search(matching, path.read_text("utf-8")):
            yield import_module(".".join(path.relative_to(_ROOT.parent).with_suffix("").parts))
