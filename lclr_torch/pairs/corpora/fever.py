"""FEVER: claims, each with the opening of a Wikipedia page and the sentences that decide it."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from lclr_torch.data.downloads import given_file
from lclr_torch.data.rows import Corpus, Row
from lclr_torch.data.text_files import File
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.text.parses import Document

_ERASER = "https://www.eraserbenchmark.com/"
_VERDICTS = {"SUPPORTS": True, "REFUTES": False}
_MARKS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "``": '"', "''": '"'}
_MARK = re.compile("|".join(_MARKS))


def fever(kind: LabelKind = YES_NO) -> Corpus:
    """Its validation file is the training set, so that results need only three small files."""
    if not kind.is_yes_no:
        raise LCLRError("data=fever has only yes/no labels")
    names = "fever/pages.json", "fever/val.jsonl", "fever/test.jsonl"
    path, *splits = (given_file(name, f"{name}.gz", page=_ERASER) for name in names)
    try:
        with File(path).opened() as file:
            pages = {title: _document(sentences) for title, sentences in json.load(file).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise LCLRError(f"{path} must give each page's sentences by its title: {error}") from error
    train, test = (list(_rows(path, pages)) for path in splits)
    return Corpus(train, test=test)


def _document(sentences: list[str]) -> Document:
    return Document([_MARK.sub(lambda mark: _MARKS[mark[0]], each) for each in sentences])


def _rows(path: Path, pages: Mapping[str, Document]) -> Iterator[Row]:
    for number, line in enumerate(File(path).lines(), start=1):
        origin = f"{path}, line {number}"
        try:
            if line.strip():
                claim = json.loads(line)
                x, label = Pair(pages[claim["page"]], claim["claim"]), _VERDICTS[claim["verdict"]]
                gold = {"evidence": [[k] for k in claim["evidence"]]}
                yield Row(x, label, str(claim["id"]), origin, gold=gold)
        except (ValueError, TypeError, KeyError) as error:
            raise LCLRError(
                f"{origin} is no claim of FEVER about a known page: {error!r}"
            ) from error
