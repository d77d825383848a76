"""Time-zone city names from Unicode CLDR, read from the installed Babel."""

from hashlib import sha256

from babel import Locale, UnknownLocaleError

from lclr_torch.data.rows import Corpus, Row
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.pair import Pair

_PLACEHOLDER = "Etc/Unknown"
_TEST_SHARE = 0.4


def cldr(language: str) -> Corpus:
    """Each city's English name, with its name in `language`, such as "he" or "sr_Cyrl".

    A hash of the zone's identifier puts a city in the test set, so the split is the same for every
    seed, language and version of Babel.
    """
    english, local = _cities("en"), _cities(language)
    if not local:
        raise LCLRError(f"CLDR has no city names in the language {language!r}")
    train: list[Row] = []
    test: list[Row] = []
    for zone in sorted(local):
        # CLDR lists an English name only where the identifier does not already give it.
        name = english.get(zone, zone.rpartition("/")[2].replace("_", " "))
        held_out = sha256(zone.encode()).digest()[0] < 256 * _TEST_SHARE
        (test if held_out else train).append(Row(Pair(name, local[zone]), None, zone, zone))
    return Corpus(train, test=test)


def _cities(language: str) -> dict[str, str]:
    try:
        zones = Locale.parse(language.replace("-", "_")).time_zones
    except (UnknownLocaleError, ValueError) as error:
        raise LCLRError(
            f"CLDR has no language {language!r}; give a code such as he, ru, ar, hi or ja"
        ) from error
    return {z: names["city"] for z, names in zones.items() if "city" in names and z != _PLACEHOLDER}
