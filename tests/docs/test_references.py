"""What the pages refer to exists, the reference covers the public API, and the site is whole."""

import ast
import re
import subprocess
import sys
from functools import reduce
from importlib.util import find_spec

import pytest
from bs4 import BeautifulSoup

from docs import refresh
from docs.hooks.public_members import CLASSES
from tests.docs.blocks import ROOT
from tests.docs.pages import PAGES, name_of
from tests.surface import recorded


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_files_targets_and_scripts_that_a_page_names_exist(page):
    text = page.read_text("utf-8")
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).is_file()] == []
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
    assert set(re.findall(r"`make\s([\w-]+)", text)) <= set(targets)
    assert all(map(find_spec, re.findall(r"`python\s-m\s([\w.]+)", text)))


def test_the_pages_that_the_source_names_exist():
    folders = "lclr_torch", "conf", "examples", "experiments"
    files = [path for own in folders for path in (ROOT / own).rglob("*.[py][ya]*")]
    texts = (path.read_text("utf-8") for path in files if path.suffix in (".py", ".yaml"))
    pages = {page for text in texts for page in re.findall(r"docs/[\w/-]+\.md", text)}
    assert pages
    assert [page for page in pages if not (ROOT / page).is_file()] == []


def test_each_equation_is_beside_a_function_of_the_linked_file():
    page = ROOT / "docs/method/architecture.md"
    links = re.findall(r"\[`([\w.]+)(?<!\.py)`\]\((\S+?\.py)\)", page.read_text("utf-8"))
    assert len(links) > 20

    def defined(scope, name):
        return {getattr(node, "name", ""): node for node in scope.body}[name]

    for name, link in links:
        assert reduce(defined, name.split("."), ast.parse((page.parent / link).read_bytes()))


@pytest.mark.slow
def test_the_reference_in_the_repository_is_up_to_date():
    stale = [own.name for own in refresh.PAGES if refresh.refreshed(own) != own.read_text("utf-8")]
    assert stale == [], "run `python -m docs.refresh`"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-d", folder], cwd=ROOT, check=True)
    return folder


def parsed(page):
    return BeautifulSoup(page.read_bytes(), "html.parser")


@pytest.mark.slow
def test_the_site_and_its_search_need_no_server_and_no_other_host(site):
    for page in site.rglob("*.html"):
        assert not re.search(r'<(script|link|img)[^>]*"(https?:)?//', page.read_text("utf-8")), page
    first_script = site / parsed(site / "index.html").head.find("script", src=True)["src"]
    assert "importScripts" in first_script.read_text("utf-8"), "it holds the worker that searches"
    index = (site / "search/search_index.js").read_text("utf-8")
    assert '"how-to/crf.html' in index
    assert '"source/lclr_torch' not in index


@pytest.mark.slow
def test_the_site_sets_every_equation(site):
    for page in PAGES[1:]:
        built = (site / page.relative_to(ROOT / "docs")).with_suffix(".html").read_text("utf-8")
        equations = re.findall(r"\$`|```math", page.read_text("utf-8"))
        assert built.count("<math") == len(equations), page


@pytest.mark.slow
def test_the_theme_styles_a_notebook_s_outputs(site):
    page = parsed(site / "source/notebooks/first_look.ipynb.html")
    assert page.select(".output img")
    assert page.select(".output table")
    assert page.select(".output table[class], .output pre[style], .output style") == []


@pytest.fixture(scope="module")
def reference(site):
    """The built pages of the reference, by name."""
    return {page.stem: parsed(page).article for page in site.glob("reference/*.html")}


def first_cells(rows):
    """The code in the first cell of each row whose last cell describes it."""
    cells = [row.find_all("td") for row in rows]
    return {own[0].code.text for own in cells if own and own[0].code and own[-1].text.strip()}


def python_names(pages):
    """Each described object by its last name, and each described member as `Class.member`."""
    for section in (own for page in pages for own in page.select(".doc-object")):
        path = section.select_one(".doc-heading")["id"].split(".")
        contents = section.select_one(".doc-contents")
        if contents.find("p", recursive=False):
            yield from (path[-1], ".".join(path[-2:]))
        titles = contents.select(":scope > p > .doc-section-title")
        for title in (own for own in titles if own.text == "Attributes:"):
            names = first_cells(title.find_next("table").select("tr"))
            yield from (f"{path[-1]}.{name}" for name in names)


def flags(page):
    for heading in page.select("h2"):
        for typed in first_cells(heading.find_next("table").select("tr")):
            longest = re.match(r"(?:-\S+, )*\[?([-\w]+)", typed)[1]
            yield f"lclr {heading['id'].removeprefix('lclr-')} {longest}"


@pytest.mark.slow
def test_the_reference_describes_every_public_name_flag_and_key(reference):
    config = reference["config"]
    described = {*python_names(reference.values()), *flags(reference["commands"])}
    described |= first_cells(config.select("tr")) | {own["id"] for own in config.select("h2")}
    described |= {"trainer.optimizer", "trainer.schedule"}  # which are groups

    wanted = set()
    for line in recorded():
        if (
            re.search(r"[(\[]|\.(__init__|name|_target_|_partial_)$", line)
            and line != "Routing.name"
        ):
            continue  # arguments are in the signatures, and the page describes the others in prose
        if line.startswith(("hydra/help", "hydra/job_logging")) or line.endswith("--help"):
            continue
        name = line if line.startswith("lclr ") else line.split()[-1]
        owner, dot, member = re.sub(r"^(extend|losses|spaces)\.", "", name).rpartition(".")
        wanted.add(f"{CLASSES.get(owner, owner)}{dot}{member}")
    assert len(wanted) > 400
    assert wanted - described == set()
    members = {name for name in python_names(reference.values()) if re.match(r"[A-Z]\w*\.", name)}
    assert members - wanted == set(), "the reference may not offer what is not promised"
