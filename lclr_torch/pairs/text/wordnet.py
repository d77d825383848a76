"""What WordNet knows of a lemma, through NLTK's reader."""

import io
import json
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from lclr_torch.errors import LCLRError
from lclr_torch.resources.resource import Resource

log = logging.getLogger(__name__)

NLTK = "nltk"  # the name that stands for NLTK's own copy
_PARTS_OF_SPEECH = {"NOUN": "n", "PROPN": "n", "VERB": "v", "ADJ": "a", "ADV": "r", "": None}
_COMMONEST_SENSES = 4
_GENERATIONS = 3
_LEXICOGRAPHER_FILES = 45


class Senses(NamedTuple):
    """Names of synsets. Two words are related if one's list here meets the other's first."""

    synsets: list[str]
    parents: list[str]
    ancestors: list[str]
    antonyms: list[str]
    derived: list[str]  # also what an adjective pertains or is similar to
    wholes: list[str]  # what it is a part or a member of, and what a verb entails


class WordNet(Resource[Senses]):
    """NLTK's copy, or a folder with the files data.noun, index.noun and so on."""

    setting, library = "wordnet", "nltk"

    def senses(self, lemmas: Iterable[str], tags: Iterable[str]) -> list[Senses]:
        return self._fetch([f"{tag}\t{lemma}" for lemma, tag in zip(lemmas, tags, strict=True)])

    def _locate(self) -> tuple[str, str]:
        with self._root.join("data.verb").open() as file:
            verbs = file.read()
        return verbs.partition(b" Copyright")[0][-11:].decode(), sha256(verbs).hexdigest()

    @cached_property
    def _root(self) -> Any:
        import nltk

        if self.name != NLTK:
            folder = Path(self.name).expanduser().resolve()
            if not (folder / "data.verb").is_file():
                raise LCLRError(f"task.wordnet: {self.name} is no WordNet folder with a data.verb")
            nltk.data.path.append(str(folder))  # NLTK reads only where it has been told to
            return nltk.data.FileSystemPathPointer(str(folder))
        return self._install("WordNet", _installed, _download, "nltk.downloader wordnet")

    @cached_property
    def _reader(self) -> Any:
        from nltk.corpus.reader.wordnet import WordNetCorpusReader

        class Reader(WordNetCorpusReader):
            """Does without two files that Debian leaves out, and that relations do not need."""

            def open(self, file: str) -> Any:
                if file == "lexnames":
                    return io.StringIO("".join(f"{k} - 0\n" for k in range(_LEXICOGRAPHER_FILES)))
                return super().open(file)

            def map_wn(self, version: str = "") -> None:
                return None

        with warnings.catch_warnings(action="ignore"):  # that it has no other languages
            return Reader(self._root, None)

    def _compute(self, keys: list[str]) -> Iterator[bytes]:
        for tag, _, lemma in (key.partition("\t") for key in keys):
            known = tag in _PARTS_OF_SPEECH
            synsets = self._reader.synsets(lemma, _PARTS_OF_SPEECH[tag]) if known else []
            yield json.dumps(_senses(synsets[:_COMMONEST_SENSES])).encode()

    def _decode(self, value: bytes) -> Senses:
        return Senses(*json.loads(value))


def _download() -> str:
    """Returns NLTK's reason if it fails."""
    import nltk

    log.info("downloading WordNet")
    try:
        nltk.download("wordnet", quiet=True, raise_on_error=True, print_error_to=io.StringIO())
    except (ValueError, OSError, SyntaxError) as error:  # the last, if a proxy answers in HTML
        return str(error)
    return ""


def _installed() -> Any:
    import nltk

    for place in ("corpora/wordnet", "corpora/wordnet.zip/wordnet/"):
        with suppress(LookupError):
            return nltk.data.find(place)
    return None


def _senses(synsets: list[Any]) -> Senses:
    def via(items: Iterable[Any], *relations: str) -> list[Any]:
        return [other for item in items for name in relations for other in getattr(item, name)()]

    lemmas, generations = via(synsets, "lemmas"), [synsets]
    for _ in range(_GENERATIONS):
        generations.append(via(generations[-1], "hypernyms", "instance_hypernyms"))
    derived = via(lemmas, "derivationally_related_forms", "pertainyms")
    groups = (
        synsets,
        generations[1],
        [ancestor for generation in generations[1:] for ancestor in generation],
        [lemma.synset() for lemma in via(lemmas, "antonyms")],
        [lemma.synset() for lemma in derived] + via(synsets, "similar_tos"),
        via(synsets, "part_holonyms", "member_holonyms", "entailments"),
    )
    return Senses(*(sorted({synset.name() for synset in group}) for group in groups))
