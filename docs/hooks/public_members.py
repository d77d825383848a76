"""Limits the Python reference to the members that tests/surface.txt promises to keep."""

import re
from pathlib import Path

import griffe

SURFACE = Path(__file__).parents[2] / "tests" / "surface.txt"
# The record calls these classes by the argument under which users' code gets them.
CLASSES = {"pair": "ParsedPair", "pair.a": "Parse", "problem": "TrainingProblem", "row": "Row"}


def public_members() -> dict[str, set[str]]:
    """The promised members of each class, by the name of the class."""
    members = {}
    for owner, member in re.findall(r"(?m)^([\w.]+)\.(\w+)$", SURFACE.read_text()):
        members.setdefault(CLASSES.get(owner, owner.removeprefix("extend.")), set()).add(member)
    return members


class PublicMembers(griffe.Extension):
    def __init__(self) -> None:
        self.promised = public_members()
        self.promised["ModelSpec"] = self.promised["FeatureSpec"]  # which inherits from it

    def on_class(self, *, cls: griffe.Class, **_) -> None:
        promised = self.promised.get(cls.name, set())
        for name, member in cls.members.items():
            if name not in promised:
                member.docstring = None  # which hides it
        sections = cls.docstring.parsed if cls.docstring and promised else []
        for section in [own for own in sections if own.kind.value == "attributes"]:
            section.value = [own for own in section.value if own.name in promised]
            if not section.value:
                sections.remove(section)
