"""The resources of one task, together."""

from collections.abc import Sequence
from itertools import islice, pairwise
from unicodedata import normalize

import numpy as np

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.text.letters import tidy, tidy_word
from lclr_torch.pairs.text.parser import Parser
from lclr_torch.pairs.text.parses import Document, Parse, Tokenised, chain, joined
from lclr_torch.pairs.text.wordnet import NLTK, WordNet
from lclr_torch.pairs.text.words import split_words
from lclr_torch.resources.resource import Resource
from lclr_torch.resources.text_encoder import TextEncoder

AUTO = "auto"
_DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_TEXTS_AT_ONCE = 20_000


class Annotator:
    """`wordnet` and `encoder` may be None, or "auto": English ones, but none for a chain."""

    def __init__(
        self, *, graph: str, parser: str, wordnet: str | None, encoder: str | None
    ) -> None:
        if graph not in ("tree", "chain"):
            raise LCLRError(f"task.graph must be tree or chain, got {graph!r}")
        if wordnet == AUTO:
            wordnet = NLTK if graph == "tree" else None
        if encoder == AUTO:
            encoder = _DEFAULT_ENCODER if graph == "tree" else None
        self.settings = {"graph": graph, "parser": parser, "wordnet": wordnet, "encoder": encoder}
        self.parser = Parser(parser) if graph == "tree" else None
        self.wordnet = WordNet(wordnet) if wordnet else None
        self.encoder = TextEncoder(encoder) if encoder else None

    @property
    def resources(self) -> list[Resource]:
        return [each for each in (self.parser, self.wordnet, self.encoder) if each is not None]

    @property
    def parses_english(self) -> bool:
        return self.parser is not None and self.parser.language == "en"

    def parses(self, texts: Sequence[str]) -> list[Parse]:
        pieces = [
            p for text in texts for p in (text.sentences if isinstance(text, Document) else [text])
        ]
        found = iter(
            self.parser.parses(pieces) if self.parser else map(chain, map(words_of, pieces))
        )
        return [
            joined(*islice(found, len(text.sentences)))
            if isinstance(text, Document)
            else next(found)
            for text in texts
        ]

    def prepare(self, texts: Sequence[str]) -> None:
        """Fill the caches, in larger batches than a minibatch."""
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            parses = self.parses(texts[first : first + _TEXTS_AT_ONCE])
            if self.wordnet is not None:
                kinds = {kind for p in parses for kind in zip(p.lemmas, p.tags, strict=True)}
                self.wordnet.senses(*zip(*kinds, strict=True))
            if self.encoder is not None:
                alone = {(word.casefold(),) for parse in parses for word in parse.words}
                self.encoder.prepare([*alone, *(parse.words.tolist() for parse in parses)])


def sentences_of(text: str, parse: Parse) -> list[str]:
    """Each sentence of its parse, as the text has it."""

    def sizes(written: str) -> list[int]:
        return [len(tidy_word(character).replace(" ", "")) for character in written]

    text = normalize("NFC", text)
    ends = np.cumsum([sum(sizes("".join(sentence.words))) for sentence in parse.sentences])
    cuts = np.searchsorted(np.cumsum(sizes(text)), ends[:-1], side="right").tolist()
    return [text[start:stop].strip() for start, stop in pairwise([0, *cuts, len(text)])]


def words_of(text: str) -> Sequence[str]:
    """A text's own words if it has them, and else those that need no model."""
    return text.words if isinstance(text, Tokenised) else split_words(tidy(text))
