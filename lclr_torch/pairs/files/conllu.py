"""Pairs that bring their own parses, in CoNLL-U. docs/reference/files.md describes the comments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, groupby

from conllu import Token
from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELDS, parse_comment_line, parse_id_value, parse_line

from lclr_torch.data.tables import Table, table_of_items
from lclr_torch.data.text_files import File
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.text.letters import tidy_word
from lclr_torch.pairs.text.parses import Parse, Tokenised, tidied_words

CONLLU_SUFFIXES = (".conllu", ".conll")
_COMMENTS = {"pair_id": "id", "label": "label", "group": "group"}  # with the column of each
_ENTITY = re.compile(r"(?:^|\|)(?:ner|ne)=(?:[BIESLU]-)?([^|]+)", re.IGNORECASE)
_parse_id = lru_cache(parse_id_value)
# The other fields stay as they are written, so that no column which we ignore is refused.
_PARSERS = {"id": lambda cells, column: _parse_id(cells[column].strip())}


@dataclass
class _Sentence:
    line: int
    comments: dict[str, str] = field(default_factory=dict)
    tokens: list[Token] = field(default_factory=list)

    @property
    def side(self) -> str:
        return self.comments.get("side", "").lower()


def read_conllu(file: File) -> Table | None:
    if file.suffix not in CONLLU_SUFFIXES:
        return None
    sentences = list(_sentences(file))
    texts = [[sentence] for sentence in sentences]
    if any(sentence.side for sentence in sentences):
        texts = [list(same) for _, same in groupby(sentences, lambda sentence: sentence.side)]
        for number, (first, *_) in enumerate(texts):
            if first.side != (side := "ab"[number % 2]):
                raise LCLRError(f"{file}, line {first.line}: expected # side = {side}")
    if len(texts) % 2:
        raise LCLRError(f"{file}, line {texts[-1][0].line}: this text a has no b after it")
    pairs = zip(texts[::2], texts[1::2], strict=True)
    return table_of_items(str(file), [(a[0].line, _fields(a, b, file)) for a, b in pairs])


def _fields(a: list[_Sentence], b: list[_Sentence], file: File) -> dict[str, str]:
    fields: dict[str, str] = {"a": _joined(a), "b": _joined(b)}
    for key, column in _COMMENTS.items():
        for value in (sentence.comments[key] for sentence in a + b if key in sentence.comments):
            if fields.setdefault(column, value) != value:
                raise LCLRError(f"{file}, line {a[0].line}: this pair has more than one {key}")
    return fields


def _sentences(file: File) -> Iterator[_Sentence]:
    """The library's own loop neither counts lines nor checks that a sentence is whole."""
    sentence = None
    for number, line in enumerate(map(str.strip, chain(file.lines(), [""])), start=1):
        if line:
            sentence = sentence or _Sentence(number)
            try:
                _add(line, sentence)
            except ParseException:
                raise LCLRError(
                    f"{file}, line {number}: expected word {len(sentence.tokens) + 1} of a "
                    f"sentence, in {len(DEFAULT_FIELDS)} columns separated by tabs"
                ) from None
        elif sentence and sentence.tokens:
            _check_tree(sentence, file)
            yield sentence
            sentence = None


def _add(line: str, sentence: _Sentence) -> None:
    if line.startswith("#"):
        sentence.comments |= {key.lower(): value or "" for key, value in parse_comment_line(line)}
        return
    token = parse_line(line, DEFAULT_FIELDS, _PARSERS)
    if isinstance(token["id"], tuple):  # multiword tokens and empty nodes are no part of the tree
        return
    is_whole = line.count("\t") + 1 == len(DEFAULT_FIELDS) and token["form"].strip()
    if not is_whole or token["id"] != len(sentence.tokens) + 1:
        raise ParseException
    sentence.tokens.append(token)


def _check_tree(sentence: _Sentence, file: File) -> None:
    children: dict[str, list[str]] = {}
    for token in sentence.tokens:
        children.setdefault(token["head"].strip(), []).append(str(token["id"]))
    reached = ["0"]
    for node in reached:
        reached += children.get(node, [])
    if len(reached) <= len(sentence.tokens):
        raise LCLRError(f"{file}, line {sentence.line}: the heads of this sentence are not a tree")


def _joined(sentences: Sequence[_Sentence]) -> Tokenised:
    tokens: list[Token] = []
    heads: list[int] = []
    for sentence in sentences:
        numbers = [int(token["head"]) for token in sentence.tokens]
        heads += [len(tokens) + number - 1 if number else -1 for number in numbers]
        tokens += sentence.tokens

    def column(name: str) -> list[str]:
        return [token[name].strip() for token in tokens]

    words = tidied_words(forms := column("form")).words
    lemmas = [f if lemma == "_" else lemma for f, lemma in zip(forms, column("lemma"), strict=True)]
    entities = [found[1] if (found := _ENTITY.search(misc)) else "O" for misc in column("misc")]
    parse = Parse(
        words=words,
        lemmas=[tidy_word(lemma).casefold() for lemma in lemmas],
        tags=[tag.strip("_") for tag in column("upos")],
        heads=heads,
        labels=[label.strip("_") for label in column("deprel")],
        entities=["" if entity == "O" else entity for entity in entities],
    )
    return Tokenised(words, parse)
