"""Every code block of the manual runs. tests/test_packaging.py runs the tutorials, from a wheel."""

import re

import pytest

from tests.docs.blocks import ROOT, blocks_of, is_shown_by, run_page
from tests.docs.pages import PAGES, README, TUTORIALS, name_of, run, run_small

SENTENCES = [pytest.mark.corpora, pytest.mark.resources]
NEEDS = {
    "claims": SENTENCES,
    "labels": SENTENCES,
    "tasks": [pytest.mark.resources],
    "gold": [pytest.mark.corpora],
    "learners": SENTENCES,
    "neural": SENTENCES,
    "sentences": SENTENCES,
    "weak_labels": [pytest.mark.corpora],
    "word_alignment": [pytest.mark.resources],
}
GUIDES = [
    pytest.param(page, marks=NEEDS.get(page.stem, ()), id=name_of(page))
    for page in PAGES
    if blocks_of(page) and page not in (README, *TUTORIALS)
]


@pytest.fixture
def clone(tmp_path):
    """A folder with the part of a clone that commands name."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("page", GUIDES)
def test_a_guide_runs(page, clone):
    run_small(page, clone)


@pytest.mark.slow
def test_the_readme_runs_and_make_run_shows_that_lclr_needs_no_romanisation(clone):
    printed = run(README, clone)
    two_stage, joint = re.search(r"without a romanisation table +(\S+)% +(\S+)%", printed).groups()
    assert float(joint) > float(two_stage) + 15
    assert printed.count("●") > 6


@pytest.mark.parametrize(
    ("shown", "fits", "fits_if_trained"),
    [
        ("loss -0.25\n92% right", True, True),
        ("loss ...\n...\n92% right", True, True),
        ("loss -0.28", False, True),
        ("91% right", False, True),
        ("543 nodes", False, True),
        ("loss 0.25", False, False),
        ("85% right", False, False),
        ("92% right\nloss -0.25", False, False),
        ("cost -0.25", False, False),
        ("loss", False, False),
    ],
)
def test_shown_output_is_compared_with_what_was_printed(shown, fits, fits_if_trained):
    printed = "start\n  loss   -2.513e-1\n92% right\n544 nodes\n"
    assert is_shown_by(shown, printed) == fits
    assert is_shown_by(shown, printed, is_trained=True) == fits_if_trained


@pytest.mark.parametrize(
    "text",
    [
        "```py\npass\n```\n",
        "- a\n\n  ```python\n  pass\n  ```\n",
        "```python\nprint('yes')\n```\n\n```text\nno\n```\n",
    ],
)
def test_no_block_passes_unchecked(text, scratch, monkeypatch):
    monkeypatch.syspath_prepend(scratch)
    (page := scratch / "page.md").write_text(text)
    with pytest.raises(AssertionError):
        run_page(page, small=True)


def test_each_entry_of_the_gallery_is_short_and_shows_its_route():
    _, *entries = (ROOT / "docs/how-to/gallery.md").read_text().split("\n## ")
    assert len(entries) == 12
    for entry in entries:
        code, shown = re.findall(r"(?s)```\w+\n(.*?)```", entry)
        assert len(list(filter(None, code.splitlines()))) <= 6
        assert re.fullmatch(r"route: \w+; exact distribution: \w+\n", shown)
