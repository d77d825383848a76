"""The hand-set weights by which two-stage aligns two sentences."""

from collections.abc import Mapping, Sequence
from zlib import crc32

from lclr_torch.spaces.unions import CHOICE, WAIVE

# Unlike words may match, at the small score that their context gives. Were they never matched,
# two-stage would leave their weights at zero, and LCLR would start by matching them at random.
_WEIGHTS = {
    "match": {
        "same lemma": 1.0,
        "same form": 0.1,
        "alike": 0.6,
        "hypernym": 0.3,
        "hypernym or hyponym": 0.3,
        "cosine in context": 0.5,
        "distance": -0.3,
        "role kept": 0.3,
    },
    "edge_match": {"alike ends": 0.2, "same label": 0.2},
    CHOICE: {
        "meaning in context shared, of b": 1.2,
        "telling words shared": 0.6,
        "cosine of the texts": 0.5,
        "opens the text": 0.15,
        "two sentences": -0.2,
        "two sentences, with a pronoun": 0.15,
    },
}
_WAIVING = -1.0
_TIE_BREAK = 1e-3


def heuristic_for(features: Mapping[str, Sequence[str]]) -> dict[str, dict[str, float]]:
    """Every feature gets a slight weight, so structures that tie have the same features.

    Then it cannot matter to the score which of them the solver picks, nor which text comes first.
    """
    return {
        block: {name: _weight(block, name) + _jitter(f"{block} {name}") for name in names}
        for block, names in features.items()
    }


def _weight(block: str, name: str) -> float:
    return _WAIVING if block == WAIVE else _WEIGHTS.get(block, {}).get(name, 0.0)


def _jitter(name: str) -> float:
    return _TIE_BREAK * crc32(name.encode(errors="replace")) / 2**32
