"""The corpora that `data=NAME` chooses."""

from collections.abc import Callable
from functools import partial

from lclr_torch.data.rows import Corpus
from lclr_torch.errors import LCLRError
from lclr_torch.learning.labels.kind import LabelKind
from lclr_torch.pairs.corpora.cldr import cldr
from lclr_torch.pairs.corpora.fever import fever
from lclr_torch.pairs.corpora.sentences import msrp, paws, rte, sick, wikiqa
from lclr_torch.pairs.corpora.wikidata import wikidata

_NAMES = {"cldr": cldr, "wikidata": wikidata}
_SENTENCES: dict[str, Callable[[LabelKind], Corpus]] = {
    "msrp": msrp,
    "rte2": partial(rte, 2),
    "rte3": partial(rte, 3),
    "fever": fever,
    "paws": paws,
    "sick": sick,
    "wikiqa": wikiqa,
}
CORPORA = (*_NAMES, *_SENTENCES)


def named_corpus(name: str, kind: LabelKind, language: str | None = None) -> Corpus:
    """A corpus of names needs a language, and one of sentences the kind of its labels."""
    if name in _NAMES and language is not None:
        return _NAMES[name](language)
    if name in _SENTENCES:
        return _SENTENCES[name](kind)
    raise LCLRError(f"there is no corpus named {name!r}; choose one with data=NAME")
