"""Writes the reference of the config, one group at a time.

An option is described by the comment that opens its YAML file. A key is described by the docstring
of its schema or, if it has no schema, by the comment above it in any file of conf/.
"""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from functools import cache, reduce
from itertools import takewhile
from pathlib import Path

import griffe
import yaml
from omegaconf import DictConfig, OmegaConf

from docs.refresh.tables import table
from lclr_torch.app.composition import composed

CONF = Path(__file__).parents[2] / "conf"
SELECTORS = "name", "_target_", "_partial_"  # the page describes these once, for every group
WITHOUT_KEYS = "experiment", "hydra/launcher"  # their options only set other groups' keys
TOP, TUNED = "top", "tuned"


def text(group: str) -> str:
    if group == TOP:
        return _keys("", {"": _config()})
    if group == TUNED:
        groups = "task", "model", "trainer"
        chosen = [f"{name}={path.stem}" for name in groups for path in _options(name)]
        return _keys(TUNED, {choice: _config(choice).tuned for choice in chosen})
    rows = [(f"`{group}={path.stem}`", _heading(path)) for path in _options(group)]
    options = table(("Option", "What it is"), rows)
    if group in WITHOUT_KEYS:
        return options
    nodes = {
        path.stem: reduce(getattr, group.split("/"), _config(f"{group}={path.stem}"))
        for path in _options(group)
    }
    return f"{options}\n\n{_keys(group.replace('/', '.'), nodes)}"


def _keys(prefix: str, nodes: dict[str, DictConfig]) -> str:
    """A row for each key, with the options that have it and their defaults."""
    defaults = defaultdict(lambda: defaultdict(list))
    for option, node in nodes.items():
        for key, value in OmegaConf.to_container(node).items():
            if key not in SELECTORS and not _has_own_section(prefix, key):
                name = f"{prefix}.{key}".lstrip(".")
                defaults[name, _meaning(name, node)][_shown(value)].append(option)
    rows = [
        (f"`{name}`", _defaults(by_value, len(nodes)), meaning)
        for (name, meaning), by_value in defaults.items()
    ]
    return table(("Key", "Default", "Meaning"), rows)


def _has_own_section(prefix: str, key: str) -> bool:
    return (CONF / prefix / key).is_dir() or (prefix, key) == ("", TUNED)


def _meaning(name: str, node: DictConfig) -> str:
    if is_dataclass(schema := OmegaConf.get_type(node)):
        return _attributes(schema)[name.rpartition(".")[2]]
    if len(comments := _comments().get(name, [])) != 1:
        raise ValueError(f"{name} needs a comment above it in exactly one file of conf/")
    return comments[0]


def _defaults(by_value: dict[str, list[str]], n_options: int) -> str:
    """If every option has the key, the commonest default needs no list of options."""
    cells = {value: f"{value} for {', '.join(options)}" for value, options in by_value.items()}
    if sum(map(len, by_value.values())) == n_options:
        usual = max(by_value, key=lambda value: len(by_value[value]))
        del cells[usual]
        return "<br>".join([usual, *cells.values()])
    return "<br>".join(cells.values())


def _shown(value: object) -> str:
    if isinstance(value, str) and (other := re.search(r"\$\{(?:oc\.select:)?\.*([\w.]*\w)", value)):
        return f"from `{other[1]}`"
    if isinstance(value, dict) and any(isinstance(item, dict) for item in value.values()):
        return "a table"
    return f"`{yaml.safe_dump([value], default_flow_style=True).strip()[1:-1]}`"


def _attributes(schema: type) -> dict[str, str]:
    described = {}
    for base in reversed(schema.__mro__[:-1]):
        _, attributes = griffe.Docstring(inspect.getdoc(base)).parse("google", warnings=False)
        described |= {key.name: " ".join(key.description.split()) for key in attributes.value}
    return described


@cache
def _comments() -> dict[str, list[str]]:
    """The comments above each key of conf/, by the key's full name."""
    found = {}
    for path in sorted(CONF.rglob("*.yaml")):
        lines = (source := path.read_text("utf-8")).splitlines()
        package = [] if "@package _global_" in source else path.relative_to(CONF).parent.parts
        for name, line in _lines_of_keys(yaml.compose(source), list(package)):
            if above := _comment(reversed(lines[:line]))[::-1]:
                found.setdefault(name, []).append(" ".join(above))
    return found


def _lines_of_keys(node: yaml.Node, parents: list[str]) -> Iterator[tuple[str, int]]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield ".".join([*parents, key.value]), key.start_mark.line
            yield from _lines_of_keys(value, [*parents, key.value])


def _heading(path: Path) -> str:
    if not (lines := _comment(path.read_text("utf-8").splitlines())):
        raise ValueError(f"{path} must open with a comment that says what it is")
    return " ".join(lines)


def _comment(lines: Iterable[str]) -> list[str]:
    comments = takewhile(lambda line: line.startswith("#"), map(str.strip, lines))
    return [line.removeprefix("# ") for line in comments if "@package" not in line]


def _options(group: str) -> list[Path]:
    return sorted((CONF / group).glob("*.yaml"))


@cache
def _config(*overrides: str) -> DictConfig:
    return composed(overrides)
