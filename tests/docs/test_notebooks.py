"""The notebooks run as they are written, and are saved with small outputs."""

import nbformat
import pytest
from nbclient import NotebookClient

from tests.docs.blocks import ROOT

NOTICES = "compiling", "still solving"
MOST_BYTES = 150_000

pytestmark = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name
)


def test_a_notebook_is_saved_after_one_whole_run(path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    counts = [cell.execution_count for cell in cells]
    assert counts == list(range(1, len(cells) + 1)), "run `make notebooks`"
    outputs = [output for cell in cells for output in cell.outputs]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert path.stat().st_size < MOST_BYTES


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
