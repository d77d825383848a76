"""Which tags may follow each other, under the usual schemes for marking spans."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lclr_torch.errors import LCLRError


class _Scheme(NamedTuple):
    """Each field holds prefixes."""

    continuing: str  # these need a span of their type to be open
    opening: str  # after these, the span is open
    unfinished: str  # after these, it has to go on


_SCHEMES = {
    "BIO": _Scheme("I", "BI", ""),
    "BIOES": _Scheme("IE", "BI", "BI"),
    "BILOU": _Scheme("IL", "BI", "BI"),
}
_OTHER_NAMES = {"IOB2": "BIO", "IOBES": "BIOES", "BIOUL": "BILOU"}


def forbidden_moves(tags: Sequence[str], scheme: str) -> np.ndarray:
    """bool (k + 1, k + 1), by from and to. The last row is the start; the last column, the end."""
    name = str(scheme).upper()
    if (name := _OTHER_NAMES.get(name, name)) not in _SCHEMES:
        raise LCLRError(f"scheme must be one of {', '.join(_SCHEMES)}, got {scheme!r:.60}")
    parsed = []
    for tag in [*tags, "O"]:  # the start and the end are outside any span
        if not (match := re.fullmatch(rf"([{name}])(?:[-_](.+))?", tag)):
            raise LCLRError(
                f"under {name}, a tag is one of those letters and perhaps a type, as in 'B-PER'; "
                f"got {tag!r}. To rule out a tag such as padding, leave it out of the list"
            )
        parsed.append(match.groups(""))
    prefixes, types = np.array(parsed).T
    continues, opens, goes_on = (np.isin(prefixes, list(each)) for each in _SCHEMES[name])
    may_continue = opens[:, None] & (types[:, None] == types)
    return np.where(continues, ~may_continue, goes_on[:, None])
