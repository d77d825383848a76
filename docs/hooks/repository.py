"""Brings the README, and each notebook or source file that a page links to, into the site.

So the pages link to the repository's own files, and the same links work in a clone and on the site.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from notebook_pages import notebook_page

ROOT = Path(__file__).parents[2].resolve()
DOCS, README = ROOT / "docs", ROOT / "README.md"
LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)[^)#\s]+(?=[)#])")
NOT_SEARCHED = "---\nsearch: {exclude: true}\n---\n\n"  # source would crowd the manual out


def on_files(files: Files, config: MkDocsConfig) -> Files:
    waiting = [README, *(DOCS / page.src_uri for page in files.documentation_pages())]
    for path in waiting:  # which grows as pages name more files
        if _is_outside(path):
            content, level = _as_markdown(path), InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, _uri(path), content=content, inclusion=level))
        if path.suffix in (".md", ".ipynb"):
            page = files.get_file_from_path(_uri(path))
            page.content_string, targets = _relinked(page.content_string, path)
            waiting += [own for own in targets if _is_outside(own) and own not in waiting]
    return files


def _as_markdown(path: Path) -> str:
    if path.suffix == ".ipynb":
        return notebook_page(path)
    text = path.read_text("utf-8")
    if path.suffix == ".md":
        return text
    name = path.relative_to(ROOT).as_posix()
    return f"{NOT_SEARCHED}# `{name}`\n\n````{path.suffix[1:]}\n{text}````\n"


def _relinked(text: str, path: Path) -> tuple[str, set[Path]]:
    targets = {link: (path.parent / link).resolve() for link in LINK.findall(text)}
    targets = {link: target for link, target in targets.items() if target.is_file()}
    here = posixpath.dirname(_uri(path)) or "."
    links = {link: posixpath.relpath(_uri(target), here) for link, target in targets.items()}
    return LINK.sub(lambda link: links.get(link[0], link[0]), text), set(targets.values())


def _is_outside(path: Path) -> bool:
    return not path.is_relative_to(DOCS)


def _uri(path: Path) -> str:
    if path == README:
        return "index.md"
    if _is_outside(path):
        return f"source/{path.relative_to(ROOT).as_posix()}.md"
    return path.relative_to(DOCS).as_posix()
