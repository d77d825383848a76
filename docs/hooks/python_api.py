"""Gives the site an object's whole docstrings, where the repository's page has only its outline."""

import re

from mkdocs.structure.files import Files

OUTLINE = re.compile(r"(?ms)^<!-- python (\S+)(?: (\{.*?\}))? -->$.*?^<!-- end -->$")


def on_files(files: Files, **_) -> Files:
    for page in files.documentation_pages():
        page.content_string = OUTLINE.sub(_directive, page.content_string)
    return files


def _directive(outline: re.Match) -> str:
    return f"::: {outline[1]}\n    options: {outline[2] or '{}'}"
