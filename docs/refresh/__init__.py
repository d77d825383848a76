"""Writes the parts of the reference that come from the code, so that they can be read in a clone.

Such a part lies between a marker, such as `<!-- config task -->`, and `<!-- end -->`. A test fails
if one is out of date, and `python -m docs.refresh` writes them all again.
"""

import re
from pathlib import Path

from docs.refresh import commands, config_keys, python_api

PAGES = sorted(Path(__file__).parents[1].glob("reference/*.md"))
WRITERS = {"commands": commands.text, "config": config_keys.text, "python": python_api.text}
PART = re.compile(r"(?ms)^(<!-- (\w+)(.*?) -->)$.*?^<!-- end -->$")


def refreshed(page: Path) -> str:
    def written(part: re.Match) -> str:
        marker, kind, arguments = part.groups()
        return f"{marker}\n\n{WRITERS[kind](*arguments.split(maxsplit=1))}\n\n<!-- end -->"

    return PART.sub(written, page.read_text("utf-8"))
