"""Tag each word of a reference with its field, from a few examples and five soft rules.

The rules follow Chang, Ratinov and Roth (2007). Their prices start at zero, and are learnt.

lclr train --config-dir examples task=citations data.train_size=20
"""

from functools import cache
from itertools import pairwise

import cvxpy as cp
import numpy as np
import torch
from references import FIELDS, HASHES, against_rules, hashed_features, references
from torch import nn
from torch.nn.utils.rnn import pad_sequence

import lclr_torch as lclr

RULES = ["one run for each field", "ends at punctuation", "author first", "dates", "cue words"]
K = len(FIELDS)
CHANGE = 1 - np.eye(K, dtype=np.float32)
PRICE_SPEED = 20  # a price must soon outweigh a word's many features


def one_run_each(h):
    entered = cp.sum(cp.multiply(cp.sum(h["transition"], axis=0), CHANGE), axis=0)
    return [h["tag"][0] + entered <= 1]


@cache
def taggings(length: int, rules: bool) -> lclr.Space:
    """A rule that is about one part needs no constraint: its price is in that part's score."""
    space = lclr.spaces.tagging(length, K)
    return space.softly(one_run_each, name="repeated") if rules else space


class Tagger(nn.Module):
    def __init__(self, rules: bool, encoder: str | None) -> None:
        super().__init__()
        self.features = nn.Embedding.from_pretrained(torch.zeros(HASHES, K), freeze=False)
        self.transitions, self.stay = nn.Parameter(torch.zeros(K, K)), nn.Parameter(torch.zeros(()))
        self.prices = nn.Parameter(torch.zeros(len(RULES))) if rules else None
        self.encoder = encoder and lclr.TextEncoder(encoder, layer=0.5)
        self.head = encoder and nn.Parameter(torch.zeros(self.encoder.width, K))
        self.dropout, self.change = nn.Dropout(0.5), nn.Buffer(torch.from_numpy(CHANGE))

    def forward(self, batch: lclr.Batch) -> dict[str, torch.Tensor]:
        words, *by_word = zip(*batch.inputs, strict=True)
        hashes, against, joined = (pad_sequence(each, batch_first=True) for each in by_word)
        kept = self.dropout(torch.ones_like(hashes).float())
        tag = (kept[..., None] * self.features(hashes)).sum(dim=2)
        if self.encoder:
            vectors = nn.functional.normalize(self.encoder(words), dim=2)
            tag = tag + self.dropout(vectors) @ self.head
        transition = (self.transitions - self.stay * self.change).expand(*joined.shape, K, K)
        if self.prices is None:
            return {"tag": tag, "transition": transition}
        repeat, split, *others = PRICE_SPEED * self.prices
        return {
            "tag": tag - against @ torch.stack(others),
            "transition": transition - split * joined[..., None, None] * self.change,
            "repeated": -repeat.expand(len(batch), K),
        }


class Citations(lclr.Task):
    """x is a reference, and its gold is the field of each of its words."""

    label_kind = lclr.NoLabels()

    def __init__(self, rules=True, encoder=None, corpus="cora") -> None:
        self.rules, self.encoder, self.corpus = rules, encoder, corpus

    def build_scorer(self) -> nn.Module:
        return Tagger(self.rules, self.encoder)

    def check(self, x: str) -> None:
        if not isinstance(x, str) or len(x.split()) < 2:
            raise lclr.LCLRError(f"expected a reference of two words or more, got {x!r}")

    def example(self, x: str) -> lclr.Example:
        words = x.split()
        joined = torch.tensor([(a[-1] + b[0]).isalnum() for a, b in pairwise(words)]).float()
        inputs = words, hashed_features(words), against_rules(words), joined
        return lclr.Example(taggings(len(words), self.rules), inputs=inputs)

    def gold_parts(self, x: str, gold: list[str]) -> dict:
        return {"tag": [[k, FIELDS.index(field)] for k, field in enumerate(gold)]}

    def axis_names(self, x: str, block: str) -> list:
        return {"tag": [x.split(), FIELDS], "repeated": [FIELDS]}.get(block)

    def data(self) -> dict[str, list[dict]]:
        return references(self.corpus)
