"""Writes the outline of a Python object: its signature, its summary and its public members.

The site shows the whole docstrings in its place, through docs/hooks/python_api.py.
"""

from functools import cache
from pathlib import Path

import griffe
import yaml

from docs.hooks.public_members import PublicMembers
from docs.refresh.tables import table

ROOT = Path(__file__).parents[2]
PUBLIC_MODULES = "lclr", "lclr.extend", "lclr.losses", "lclr.spaces"
STARS = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}


def text(path: str, options: str = "{}") -> str:
    """`options` are those of mkdocstrings, as YAML."""
    described, chosen = _package()[path.removeprefix("lclr_torch.")], yaml.safe_load(options)
    module, _, name = path.replace("lclr_torch", "lclr").rpartition(".")
    title = f"{module}.{name}" if module in PUBLIC_MODULES else name
    source = Path(described.filepath).relative_to(ROOT).as_posix()
    paragraphs = [f'<a id="{path}"></a>', f"### [`{title}`](../../{source})"]
    if described.parameters and chosen.get("merge_init_into_class", True):
        paragraphs.append(f"`{_call(described)}`")
    paragraphs.append(_summary(described))
    if members := _members(described, chosen.get("inherited_members", [])):
        paragraphs.append(table(("Member", "What it is"), members))
    return "\n\n".join(paragraphs)


def _members(owner: griffe.Alias, inherited: list[str]) -> list[tuple[str, str]]:
    """The attributes that the docstring lists, and then the members that have a docstring."""
    sections = [section for section in owner.docstring.parsed if section.kind.value == "attributes"]
    rows = [(f"`{item.name}`", item.description) for section in sections for item in section.value]
    for member in [*owner.members.values(), *(owner.all_members[name] for name in inherited)]:
        if member.docstring:
            name = _call(member) if member.is_function else member.name
            rows.append((f"`{name}`", _summary(member)))
    return rows


def _call(function: griffe.Alias) -> str:
    """The signature, without types."""
    shown = []
    for parameter in function.parameters:
        is_starred = any(each.startswith("*") for each in shown)
        if parameter.kind == griffe.ParameterKind.keyword_only and not is_starred:
            shown.append("*")
        if parameter.kind in STARS:
            shown.append(STARS[parameter.kind] + parameter.name)
        elif parameter.name not in ("self", "cls"):
            shown.append(parameter.name + ("" if parameter.required else f"={parameter.default}"))
    return f"{function.name}({', '.join(shown)})"


def _summary(described: griffe.Alias) -> str:
    return described.docstring.value.partition("\n\n")[0]


@cache
def _package() -> griffe.Module:
    return griffe.load(
        "lclr_torch",
        search_paths=[ROOT],
        extensions=griffe.load_extensions(PublicMembers()),
        docstring_parser="google",
        docstring_options={"warnings": False},
    )
