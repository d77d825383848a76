"""For the example of citations: references with their fields, and what their words look like."""

import logging
import os
import re
from itertools import groupby
from pathlib import Path
from zlib import crc32

import numpy as np
import pooch
import torch

COMMIT = "120a7583012ab5a6e11e73d89a98c65b649dd6e7"
URL = f"https://raw.githubusercontent.com/knmnyn/ParsCit/{COMMIT}/doc/cora.tagged.txt"
SHA256 = "491e0eed43aed3239b3bb986a98ea5712e29de1bc604cfbc0f2b243b2e444e9f"
FIELDS = ["author", "editor", "title", "booktitle", "journal", "volume", "pages", "date"]
FIELDS += ["publisher", "location", "institution", "tech", "note"]
HASHES = 2**14
# What a word of each field may be, in lower case and between any punctuation.
CUES = {
    "date": r"(19|20)\d\d[a-z]?|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?",
    "pages": r"pp?|pages?|(pp\.)?\d+-+\d+",
    "booktitle": r"proc(eedings)?|conf(erence)?|workshop|symp(osium)?",
    "journal": r"journal|trans(actions)?",
    "editor": r"eds?|editors?",
    "volume": r"vol(ume)?|no|\d+\(\d+\)",
    "tech": r"tech(nical)?|report|thesis|ph\.?d|dissertation",
    "institution": r"univ(ersity)?|department|dept|institute|laboratory",
    "publisher": r"press|publishers?|(springer|addison|prentice)\S*|kaufmann|kluwer|wiley",
    "note": r"submitted|appear|note",
}
NAMES = ["Abe", "Berg", "Costa", "Dahl", "Evans", "Fuchs", "Gupta", "Horn", "Ito", "Jones", "Katz"]
WORDS = ["Parallel", "Logic", "Learning", "Systems", "of", "for", "Networks", "Graphs", "Theory"]


def references(source: str = "cora") -> dict[str, list[dict]]:
    """300 training, 100 dev and 100 test rows. `gold` has the field of each word of `x`."""
    try:
        lines = cora() if source == "cora" else made_up()
    except (OSError, ValueError) as error:  # unreachable, or damaged
        logging.warning("no Cora (%s), so made-up references stand in", error)
        lines = made_up()
    rows = []
    for number in np.random.default_rng(0).permutation(len(lines)):
        spans = re.findall(r"<(\w+)>(.*?)</\1>", lines[number])
        fields = [field for field, text in spans for _ in text.split()]
        rows.append({"x": " ".join(text.strip() for _, text in spans), "gold": fields})
    return {"train": rows[:300], "dev": rows[300:400], "test": rows[400:]}


def cora() -> list[str]:
    """McCallum, Nigam, Rennie and Seymore (2000), from $LCLR_DATA/citations or else by download."""
    path = Path(os.environ.get("LCLR_DATA", "."), "citations", "cora.tagged.txt").expanduser()
    if not path.is_file():
        path = Path(pooch.retrieve(URL, f"sha256:{SHA256}"))
    return path.read_text("utf-8").splitlines()


def made_up(count: int = 500) -> list[str]:
    """Articles and conference papers, with the date in one of two places."""
    rng, lines = np.random.default_rng(0), []

    def some(words: list[str], most: int, between: str = " ") -> str:
        return between.join(rng.choice(words, rng.integers(2, most + 1)))

    for year, page in rng.integers([1970, 1], [2000, 900], (count, 2)):
        venue = ("journal", f"{some(WORDS, 3)},"), ("booktitle", f"In Proc. {some(WORDS, 3)},")
        spans = [("author", f"{some(NAMES, 3, ' and ')}."), ("title", f"{some(WORDS, 7)}.")]
        spans += [venue[rng.integers(2)], ("pages", f"pp. {page}-{page + 9}.")]
        spans.insert(rng.choice([1, 4]), ("date", f"({year})."))
        lines.append(" ".join(f"<{field}> {text} </{field}>" for field, text in spans))
    return lines


def against_rules(words: list[str]) -> torch.Tensor:
    """(words, fields, 3): 1 where a tag breaks the rule on the first word, on dates or on cues."""
    against = np.zeros((len(words), len(FIELDS), 3), np.float32)
    against[0, :, 0] = ~np.isin(FIELDS, ["author", "editor"])
    for field, cue in CUES.items():
        pattern = re.compile(rf"\W*({cue})\W*")
        is_cue = [bool(pattern.fullmatch(word.lower())) for word in words]
        against[is_cue, :, 1 if field == "date" else 2] = np.not_equal(FIELDS, field)
    return torch.from_numpy(against)


def hashed_features(words: list[str]) -> torch.Tensor:
    """(words, 11): a word's ends and place, and its own and its neighbours' letters and shape."""
    letters = ["^", *(re.sub(r"\W", "", word.lower()) for word in words), "$"]
    shapes, hashes = ["^", *map(shape_of, words), "$"], []
    for k, word in enumerate(words):
        mark, place = "" if word[-1].isalnum() else word[-1], 8 * k // len(words)
        ends = letters[k + 1][:3], letters[k + 1][-3:]
        features = [*letters[k : k + 3], *shapes[k : k + 3], *ends, mark, place, "bias"]
        hashes.append([crc32(ascii(feature).encode()) % HASHES for feature in enumerate(features)])
    return torch.tensor(hashes)


def shape_of(word: str) -> str:
    """Such as "Aa," for "Smith,", and "0-0" for "12-34"."""
    kinds = (
        "0" if c.isdigit() else "A" if c.isupper() else "a" if c.islower() else c for c in word
    )
    return "".join(kind for kind, _ in groupby(kinds))
