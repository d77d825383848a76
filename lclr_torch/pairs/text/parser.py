"""Dependency parses from a spaCy pipeline."""

import json
import logging
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib import invalidate_caches
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.text.letters import tidy
from lclr_torch.pairs.text.parses import Parse, Tokenised
from lclr_torch.resources.resource import Resource, content_of

log = logging.getLogger(__name__)

_CHARACTERS_AT_ONCE = 100_000  # for which spaCy may need a gigabyte


class Parser(Resource[Parse]):
    """The pipeline is an installed package, by name, or a folder."""

    setting, library = "parser", "spacy"

    def parses(self, texts: Sequence[str]) -> list[Parse]:
        found = iter(self._fetch([_key(text) for text in texts if not _given_parse(text)]))
        return [_given_parse(text) or next(found) for text in texts]

    @property
    def language(self) -> str | None:
        """That of the pipeline, such as "en"; None until it has parsed a text."""
        return self.version.partition("_")[0] or None

    def _locate(self) -> tuple[str, str]:
        meta = json.loads((self._folder / "meta.json").read_bytes())
        named = f"{meta.get('lang')}_{meta.get('name')} {meta.get('version')}"
        return named, f"{version('spacy')} {content_of(self._folder)}"

    @cached_property
    def _folder(self) -> Path:
        """Found without importing the package."""
        if folder := _pipeline_in(Path(self.name).expanduser()):
            return folder
        if not self.name.isidentifier():
            raise LCLRError(f"task.parser: {self.name} is not the folder of a spaCy pipeline")
        title, command = f"the spaCy pipeline {self.name}", f"spacy download {self.name}"
        return self._install(title, self._installed, self._download, command)

    def _download(self) -> str:
        """Returns the last line of spaCy's output, which says why if it fails."""
        log.info("downloading the spaCy pipeline %s", self.name)
        command = [sys.executable, "-m", "spacy", "download", self.name]
        try:
            subprocess.run(command, capture_output=True, errors="replace", check=True)
        except subprocess.CalledProcessError as error:
            return (error.stderr or error.stdout).strip().rpartition("\n")[2]
        return ""

    def _installed(self) -> Path | None:
        invalidate_caches()
        spec = find_spec(self.name)
        return _pipeline_in(Path(spec.origin).parent) if spec and spec.origin else None

    @cached_property
    def _pipeline(self) -> Any:
        import spacy

        try:
            pipeline = spacy.load(self._folder)
        except (OSError, ValueError, ImportError) as error:
            raise LCLRError(f"spaCy cannot load task.parser={self.name}: {error}") from error
        if not pipeline("A short text.").has_annotation("DEP"):
            raise LCLRError(f"task.parser={self.name} does not parse; task.graph=chain needs none")
        return pipeline

    def _compute(self, keys: list[str]) -> Iterator[bytes]:
        from spacy.tokens import Doc

        pipeline, texts = self._pipeline, map(json.loads, keys)
        given = (text if isinstance(text, str) else Doc(pipeline.vocab, text) for text in texts)
        at_once = min(64, 1 + _CHARACTERS_AT_ONCE // max(map(len, keys)))
        return (_parse_of(d).to_json().encode() for d in pipeline.pipe(given, batch_size=at_once))

    def _decode(self, value: bytes) -> Parse:
        return Parse(**json.loads(value))


def _given_parse(text: str) -> Parse | None:
    return text.parse if isinstance(text, Tokenised) else None


def _key(text: str) -> str:
    return json.dumps(text.words if isinstance(text, Tokenised) else tidy(text))


def _pipeline_in(folder: Path) -> Path | None:
    """A package keeps its pipeline one folder down."""
    configs = [*folder.glob("config.cfg"), *folder.glob("*-*/config.cfg")]
    return next((c.parent for c in configs if c.with_name("meta.json").exists()), None)


def _parse_of(doc: Iterable[Any]) -> Parse:
    return Parse(
        words=[token.text for token in doc],
        lemmas=[(token.lemma_ or token.text).casefold() for token in doc],
        tags=[token.pos_ for token in doc],
        heads=[-1 if token.head.i == token.i else token.head.i for token in doc],
        labels=[token.dep_ for token in doc],
        entities=[token.ent_type_ for token in doc],
    )
