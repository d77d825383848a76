"""The model-labelled true and false claims of dev.txt and test.txt."""

from pathlib import Path

import numpy as np

from lclr_torch.data.rows import Row
from lclr_torch.pairs.pair import Pair

_LONG = 100  # words
_DISTRACTORS = 20  # short texts, which make about 300 words


def claims(split: str) -> list[Row]:
    """Each true claim is followed by its false one. A row's `group` is their kind."""
    rows, text = [], ""
    for line in Path(__file__).with_name(f"{split}.txt").read_text("utf-8").splitlines():
        if line.startswith("#"):
            continue
        if " | " in line:
            kind, true, false = line.split(" | ")
            rows += [Row(Pair(text, b), b is true, group=kind) for b in (true, false)]
        elif line:
            text = line
    return rows


def buried(rows: list[Row]) -> list[Row]:
    """The rows of the short texts, each of which is now one sentence among others of them."""
    texts = list(dict.fromkeys(row.x.a for row in rows if len(row.x.a.split()) < _LONG))
    rng, documents = np.random.default_rng(0), {}
    for text in texts:
        others = rng.permutation([other for other in texts if other != text])[:_DISTRACTORS]
        documents[text] = " ".join(rng.permutation([text, *others]))
    return [
        Row(Pair(documents[row.x.a], row.x.b), row.label, group=row.group)
        for row in rows
        if row.x.a in documents
    ]


def test_sets() -> dict[str, list[Row]]:
    rows = claims("test")
    kinds = {
        kind: [r for r in rows if r.group == kind] for kind in dict.fromkeys(r.group for r in rows)
    }
    documents = [row for row in rows if len(row.x.a.split()) >= _LONG]
    return {"claims": rows, **kinds, "documents": documents, "buried": buried(rows)}
