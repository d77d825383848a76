"""Shows in the Python reference only what tests/surface.txt promises to keep, as users see it."""

import re
from contextlib import suppress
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

    def on_function_instance(self, *, func: griffe.Function, **_) -> None:
        """Show PyTorch's lazy properties as the attributes that they are."""
        if any(each.callable_path.endswith(".lazy_property") for each in func.decorators):
            attribute = griffe.Attribute(
                func.name, lineno=func.lineno, docstring=func.docstring, annotation=func.returns
            )
            attribute.labels.add("property")
            func.parent.set_member(func.name, attribute)

    def on_function(self, *, func: griffe.Function, **_) -> None:
        """Show a default that is a constant by its value, since the constant is not public."""
        for parameter in func.parameters:
            if (name := str(parameter.default)).isupper():
                with suppress(KeyError, griffe.AliasResolutionError):  # of another package, say
                    parameter.default = func.module[name].value or name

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
