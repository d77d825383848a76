"""Until its callers use `PairReader`."""

from dataclasses import dataclass
from typing import Any

from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.pairs.files import lists, pairs
from lclr_torch.runs.reading import Reader


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Reader):
    label_kind: Any = YES_NO
    trust_numbers: bool = True
    needs_b: bool = True


DEFAULTS = ReadOptions()


def stream_pairs(source: Any, o: Any = DEFAULTS) -> Any:
    flags = {"trust_numbers": o.trust_numbers, "needs_b": o.needs_b}
    return pairs.read_pairs(source, o, o.label_kind, **flags)


def read_pairs(source: Any, options: Any = DEFAULTS) -> list:
    return list(stream_pairs(source, options))


def stream_texts(source: Any, options: Any = DEFAULTS) -> Any:
    return lists.read_texts(source, options)


def read_texts(source: Any, options: Any = DEFAULTS) -> list:
    return list(stream_texts(source, options))
