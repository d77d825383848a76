"""Finding built-in classes and functions by their stable names, with no table of them.

Configs and saved runs hold these names, so that a file can move. Users' code goes by import path.
"""

from collections.abc import Iterator
from importlib import import_module
from inspect import isclass, isfunction
from pkgutil import walk_packages
from types import ModuleType
from typing import Any

from lclr_torch.errors import LCLRError
from lclr_torch.imports import path_of

_ROOT = "lclr_torch."


def stable_name(code: Any) -> str:
    """A built-in's own `name` or else its Python name; for a user's code, its import path."""
    if code.__module__.startswith(_ROOT):
        return vars(code).get("name", code.__name__)
    return path_of(code)


def is_import_path(name: str) -> bool:
    return "." in name


def built_in(package: str, name: str, base: type | None = None) -> Any:
    """What has this stable name in a subpackage such as "losses"; with `base`, a subclass of it."""
    for module in modules_of(package, first=name.lower()):
        for code in vars(module).values():
            fits = (
                issubclass(code, base or object) if isclass(code) else isfunction(code) and not base
            )
            if fits and code.__module__ == module.__name__ and stable_name(code) == name:
                return code
    raise LCLRError(f"lclr_torch.{package} has no {name!r}; code of your own needs its import path")


def modules_of(package: str, *, first: str = "") -> Iterator[ModuleType]:
    """Imports one at a time, since some are slow. Those with `first` in their path lead."""
    root = import_module(_ROOT + package)
    names = [module.name for module in walk_packages(root.__path__, f"{root.__name__}.")]
    return map(import_module, sorted(names, key=lambda name: first not in name))
