"""Which words and numbers in a file mean yes, and which mean no."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence

from lclr_torch.learning.labels.kind import BLANK, UnknownLabel, Withheld

log = logging.getLogger(__name__)

_YES = ("1", "yes", "y", "true", "t", "positive", "entailment", "entails", "paraphrase")
_NO = ("0", "-1", "no", "n", "false", "f", "negative", "not_paraphrase", "not_duplicate")
_NOT_ENTAILED = ("not_entailment", "no_entailment", "unknown", "neutral", "contradiction")
_MEANINGS = dict.fromkeys((*_YES, "duplicate"), True) | dict.fromkeys(_NO + _NOT_ENTAILED, False)
_MINUS_ONE = Withheld("-1 marks a missing label, unless it is set against 1 alone")
_NUMERIC = Withheld(
    "entailment is 1 in some corpora and 0 in GLUE's exports, so say which: "
    "data.positive_label=N for train, --positive-label N for the other commands"
)


def read_labels(
    cells: Sequence[str], *, positive: str | None, trust_numbers: bool
) -> list[bool | str]:
    """For each cell its meaning, or else why it has none.

    Args:
        positive: the label that means yes. It rules on labels of its own kind, numbers or words.
        trust_numbers: whether 1 means yes when `positive` does not say.
    """
    words = list(map(_word, cells))
    seen = dict.fromkeys(words)
    meanings: dict[str, bool | str] = {word: _MEANINGS[word] for word in seen if word in _MEANINGS}
    if not trust_numbers:
        meanings |= dict.fromkeys(filter(_is_number, seen), _NUMERIC)
    if positive is not None:
        meanings |= _against(_word(positive), [word for word in seen if word not in ("", "-")])
    if "0" in seen or seen.keys() - {""} == {"-1"}:
        meanings["-1"] = _MINUS_ONE
    meanings |= {"": BLANK, "-": BLANK}
    for position, word in enumerate(words):
        if word not in meanings:
            raise UnknownLabel(position, _unknown(cells[position]))
    return [meanings[word] for word in words]


def is_label(cell: str) -> bool:
    return _word(cell) in _MEANINGS


def are_labels(cells: Iterable[str]) -> bool:
    """Whether these are all labels, and some of them yes and some no."""
    meanings = set()
    for cell in filter(None, cells):
        meanings.add(_MEANINGS.get(_word(cell)))
        if None in meanings:
            return False
    return len(meanings) == 2


def warn_of_folding(name: str, meanings: Mapping[str, bool | str]) -> None:
    """Say so if a file has more classes than yes and no."""
    noes = {_word(cell): cell for cell, meaning in meanings.items() if meaning is False}
    if noes.keys() & {"neutral", "contradiction"} or sum(map(_is_number, noes)) > 1:
        yeses = [cell for cell, meaning in meanings.items() if meaning is True]
        yes = f", and {yeses[0]!r} as yes" if yeses else ""
        no = " and ".join(map(repr, noes.values()))
        log.warning(
            "%s: its classes are folded into two: %s read as no%s. labels=classes keeps them apart",
            *(name, no, yes),
        )


def _unknown(cell: str) -> str:
    advice = "name the one of two that means yes with data.positive_label, or use labels=classes"
    if re.fullmatch(r"-?\d+\.\d+", _word(cell)):
        advice = "or labels=graded, since grades are not turned into yes and no for you"
    return f"unknown label {cell!r}; use 1/0, +1/-1, yes/no or true/false, {advice}"


def _against(positive: str, seen: list[str]) -> dict[str, bool]:
    if _is_number(positive):
        alike = [word for word in seen if word in ("-1", "0", "1", "2")]
    elif positive in _MEANINGS:
        alike = [word for word in seen if word in _MEANINGS] if positive in seen else []
    else:  # of the user's own two labels; a third is more likely a slip
        alike = [word for word in seen if word != positive and word not in _MEANINGS][:1]
        alike = alike if positive in seen else []
    return dict.fromkeys(alike, False) | {positive: True}


def _word(cell: str) -> str:
    try:
        return f"{float(cell.replace('−', '-').replace(',', '.')):g}"
    except ValueError:
        word = cell.casefold().replace(" ", "_")
        return word if word == "-" else word.replace("-", "_")


def _is_number(word: str) -> bool:
    return word.removeprefix("-").isdigit()
