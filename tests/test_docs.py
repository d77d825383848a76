"""The notebooks and the manual's Python run as they are written."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTICES = "compiling", "still solving"


def python_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.mark.parametrize("page", list(filter(python_of, PAGES)), ids=lambda page: page.name)
@pytest.mark.slow
def test_a_pages_python_runs(page, scratch):
    exec(compile(python_of(page), page.name, "exec"), {"__name__": "page"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
@pytest.mark.slow
def test_a_notebook_runs_and_the_kernel_can_train_again(path, scratch):
    notebook = nbformat.read(path, as_version=4)
    again = "import lclr_torch\nlclr_torch.train(['trainer=two_stage'])"
    notebook.cells.append(nbformat.v4.new_code_cell(again))
    NotebookClient(notebook, timeout=600).execute(cwd=scratch)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    said = "".join(output.text for output in outputs if output.get("name") == "stderr")
    assert [line for line in said.splitlines() if not line.startswith(NOTICES)] == []
    assert "Run(Transliteration" in notebook.cells[-1].outputs[-1].data["text/plain"]
