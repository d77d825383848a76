"""Pairs that bring their own parses, in CoNLL-U. docs/reference/files.md describes the comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.text.letters import tidy
from lclr_torch.pairs.text.parses import Parse, Tokenised

_COLUMNS = 10
_COMMENT = re.compile(r"#\s*(side|label|group|pair_id)\s*=(.*)", re.IGNORECASE)
_ENTITY = re.compile(r"(?:^|\|)(?:ner|ne)=(?:[BIESLU]-)?([^|]+)", re.IGNORECASE)


class Entry(NamedTuple):
    line: int
    id: str
    a: Tokenised
    b: Tokenised
    label: str
    group: str


@dataclass
class _Sentence:
    line: int
    comments: dict[str, str] = field(default_factory=dict)
    words: list[list[str]] = field(default_factory=list)


def read_conllu(text: str, name: str) -> list[Entry]:
    sentences = list(_sentences(text, name))
    texts = [[sentence] for sentence in sentences]
    if any("side" in sentence.comments for sentence in sentences):
        texts = [list(same) for _, same in groupby(sentences, _side)]
        for number, (first, *_) in enumerate(texts):
            if _side(first) != "ab"[number % 2]:
                raise LCLRError(f"{name}, line {first.line}: expected # side = {'ab'[number % 2]}")
    if len(texts) % 2:
        raise LCLRError(f"{name}, line {texts[-1][0].line}: this text a has no b after it")
    return [
        Entry(
            a[0].line,
            _said("pair_id", a + b, name),
            _joined(a),
            _joined(b),
            _said("label", a + b, name),
            _said("group", a + b, name),
        )
        for a, b in zip(texts[::2], texts[1::2], strict=True)
    ]


def _side(sentence: _Sentence) -> str:
    return sentence.comments.get("side", "").lower()


def _said(key: str, sentences: list[_Sentence], name: str) -> str:
    values = {sentence.comments[key] for sentence in sentences if key in sentence.comments}
    if len(values) > 1:
        raise LCLRError(f"{name}, line {sentences[0].line}: this pair has more than one {key}")
    return values.pop() if values else ""


def _sentences(text: str, name: str) -> Iterator[_Sentence]:
    sentence = None
    for number, line in enumerate([*map(str.strip, text.split("\n")), ""], start=1):
        if not line:
            if sentence and sentence.words:
                _check_tree(sentence, name)
                yield sentence
                sentence = None
            continue
        sentence, cells = sentence or _Sentence(number), [c.strip() for c in line.split("\t")]
        if comment := _COMMENT.match(line):
            sentence.comments[comment[1].lower()] = comment[2].strip()
        elif line.startswith("#") or re.fullmatch(r"\d+[-.]\d+", cells[0]):
            continue  # multiword tokens and empty nodes are no part of the tree
        elif len(cells) != _COLUMNS or cells[0] != str(len(sentence.words) + 1) or not cells[1]:
            raise LCLRError(
                f"{name}, line {number}: expected word {len(sentence.words) + 1} of a sentence, "
                f"in {_COLUMNS} columns separated by tabs"
            )
        else:
            sentence.words.append(cells)


def _check_tree(sentence: _Sentence, name: str) -> None:
    children: dict[str, list[str]] = {}
    for cells in sentence.words:
        children.setdefault(cells[6], []).append(cells[0])
    reached = ["0"]
    for node in reached:
        reached += children.get(node, [])
    if len(reached) <= len(sentence.words):
        raise LCLRError(f"{name}, line {sentence.line}: the heads of this sentence are not a tree")


def _joined(sentences: list[_Sentence]) -> Tokenised:
    rows: list[list[str]] = []
    heads: list[int] = []
    for sentence in sentences:
        heads += [len(rows) + int(c[6]) - 1 if c[6] != "0" else -1 for c in sentence.words]
        rows += sentence.words
    words = [tidy(cells[1]) or cells[1] for cells in rows]
    entities = [found[1] if (found := _ENTITY.search(cells[9])) else "O" for cells in rows]
    parse = Parse(
        words=words,
        lemmas=[tidy(cells[1] if cells[2] == "_" else cells[2]).casefold() for cells in rows],
        tags=[cells[3].strip("_") for cells in rows],
        heads=heads,
        labels=[cells[7].strip("_") for cells in rows],
        entities=["" if entity == "O" else entity for entity in entities],
    )
    return Tokenised(words, parse)
