"""A notebook as a page of Markdown, in which the theme styles the outputs."""

import html
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import nbformat
from nbformat import NotebookNode

TERMINAL_COLOURS = re.compile(r"\x1b\[[\d;]*m")
# The theme styles only a table that has no class.
PANDAS_STYLE = re.compile(r'(?s)<style scoped>.*?</style>| border="1" class="dataframe"')


def notebook_page(path: Path) -> str:
    return "\n\n".join(_paragraphs(nbformat.read(path, as_version=4))) + "\n"


def _paragraphs(notebook: NotebookNode) -> Iterator[str]:
    for cell in notebook.cells:
        yield f"```python\n{cell.source}\n```" if cell.cell_type == "code" else cell.source
        if outputs := cell.get("outputs"):
            yield f'<div class="output">{"".join(_shown(outputs))}</div>'


def _shown(outputs: list[NotebookNode]) -> Iterator[str]:
    """Text that was printed in several calls makes one block."""
    for drawing, group in groupby(outputs, _drawing):
        if drawing:
            yield from (drawing for _ in group)
        else:
            texts = (each.get("text") or each.data["text/plain"] for each in group)
            text = "\n".join(each.removesuffix("\n") for each in texts)
            yield f"<pre>{html.escape(TERMINAL_COLOURS.sub('', text).rstrip())}</pre>"


def _drawing(output: NotebookNode) -> str | None:
    """The HTML of an output that is more than text."""
    data = output.get("data", {})
    if picture := data.get("image/png"):
        return f'<img alt="What the code above draws" src="data:image/png;base64,{picture}">'
    markup = data.get("text/html")
    if markup is None or markup.startswith("<pre"):  # which is how rich prints text
        return None
    return PANDAS_STYLE.sub("", markup)
