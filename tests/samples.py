"""Small data of our own."""

import ctypes
import os
import subprocess
import sys
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.data.rows import Row
from lclr_torch.learning.models.weights import zero_scorer
from lclr_torch.pairs.pair import Pair
from tests.forked import forked

GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
QUICK = ["trainer.epochs=1", "data.train_size=30", "data.dev_size=10", "data.test_size=10"]

_SYLLABLES = {"ka": "ка", "lo": "ло", "mi": "ми", "ru": "ру", "ne": "не", "sho": "шо", "da": "да"}
NAMES = [
    ((a + b).title(), (_SYLLABLES[a] + _SYLLABLES[b]).title())
    for a, b in product(_SYLLABLES, repeat=2)
]
_CHARACTERS = {"ka": "卡", "lo": "洛", "mi": "米", "ru": "鲁", "ne": "内", "shan": "山", "da": "达"}
CHINESE = [
    ((a + b).title(), _CHARACTERS[a] + _CHARACTERS[b]) for a, b in product(_CHARACTERS, repeat=2)
]


def write_pairs(path, pairs=NAMES):
    path.write_text("".join("\t".join(map(str, pair)) + "\n" for pair in pairs), "utf-8")
    return path


def lclr_command(*arguments, **options):
    return forked("lclr_torch", *arguments, **options)()


def lclr_in_new_python(*arguments, **options):
    command = [sys.executable, "-m", "lclr_torch", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


def unprivileged():
    """As a `preexec_fn`, makes a process that runs as root heed the permissions of files."""
    if os.geteuid() == 0:
        drop_capability, override_permissions = 24, 1  # of Linux's prctl
        assert ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0) == 0


class TwoPeaks(lclr.Task):
    """Do two of these five numbers, not next to each other, sum to more than 1?"""

    features = {"pick": ["value"]}  # noqa: RUF012

    def __init__(self):
        pick = cp.Variable(5, boolean=True, name="pick")
        self.space = lclr.Space.from_cvxpy([pick], [cp.sum(pick) == 2, pick[1:] + pick[:-1] <= 1])

    def example(self, x):
        return lclr.Example(self.space, {"pick": np.reshape(x, (5, 1))})


class TiedPeaks(TwoPeaks):
    """Its heuristic sees only signs, so most inputs tie, and the solver's pick decides f(x)."""

    features = {"pick": ["value", "positive"]}  # noqa: RUF012
    heuristic = {"pick": {"positive": 1.0}}  # noqa: RUF012

    def example(self, x):
        x = np.asarray(x)
        gold = {"pick": np.arange(5) == x.argmax()}
        return lclr.Example(self.space, {"pick": np.stack([x, x > 0], axis=1)}, gold=gold)


def two_peaks_rows(count):
    xs = np.random.default_rng(0).normal(size=(count, 5))
    return [(x, max(x[i] + x[j] for j in range(5) for i in range(j - 1)) > 1) for x in xs]


class WindowScorer(torch.nn.Module):
    def __init__(self, classes):
        super().__init__()
        nn, self.classes, width = torch.nn, classes, max(classes, default=1)
        hidden = nn.Conv1d(1, 16, 2), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.05)
        self.network = nn.Sequential(*hidden, nn.Conv1d(16, width, 1))
        self.bias, self.unused = nn.Parameter(torch.zeros(width)), nn.Linear(1, 1)

    def forward(self, batch):
        scores = self.network(torch.stack([own["numbers"] for own in batch.inputs])[:, None])
        return {"start": scores.view(len(batch), *self.classes, 6)}, self.bias


class Windows(lclr.Task):
    """Of seven numbers, one window of two decides the label."""

    def __init__(self):
        start = cp.Variable(6, boolean=True, name="start")
        self.space = lclr.Space.from_cvxpy([start], [cp.sum(start) == 1])

    def build_scorer(self):
        return WindowScorer(self.label_kind.shape)

    def example(self, x):
        return lclr.Example(self.space, inputs={"numbers": torch.tensor(x)})


def window_rows(count, labels="yes_no"):
    """The label tells the steepest rise, or for classes whether a rise or a fall is steeper."""
    xs = np.random.default_rng(0).normal(size=(count, 7)).round(2)
    rise, fall = np.diff(xs).max(axis=1), -np.diff(xs).min(axis=1)
    classes = np.where(np.maximum(rise, fall) < 1.7, "flat", np.where(rise > fall, "up", "down"))
    given = {"yes_no": rise > 1.8, "classes": classes, "graded": rise}[labels]
    return list(zip(xs.tolist(), given.tolist(), strict=True))


def window_records(count, with_gold=None):
    """As `window_rows`, as dicts. The first `with_gold` also say where the steepest rise is."""
    return [
        {"x": x, "label": label}
        | ({"gold": {"start": [[int(np.diff(x).argmax())]]}} if k < (with_gold or count) else {})
        for k, (x, label) in enumerate(window_rows(count))
    ]


class WordScorer(torch.nn.Module):
    def __init__(self, encoder, frozen):
        super().__init__()
        self.encoder = lclr.TextEncoder(encoder, frozen=frozen)
        self.head = torch.nn.Linear(self.encoder.width, 2)

    def forward(self, batch):
        return {"tag": self.head(self.encoder(batch.inputs))}


class People(lclr.Task):
    """Tag the people in a text. x is a dict, and the gold is a 0 or a 1 for each word."""

    label_kind = lclr.NoLabels()

    def __init__(self, encoder="tiny", frozen=True):
        self.encoder, self.frozen = encoder, frozen

    def build_scorer(self):
        return WordScorer(self.encoder, self.frozen)

    def example(self, x):
        return lclr.Example(lclr.spaces.tagging(len(x["text"].split()), 2), inputs=x["text"])

    def gold_parts(self, x, gold):
        return {"tag": list(enumerate(gold))}

    def axis_names(self, x, block):
        return [x["text"].split(), ["other", "person"]] if block == "tag" else None


class TunedPeople(People):
    def __init__(self, encoder="tiny"):
        super().__init__(encoder, frozen=False)


def people_records(count):
    texts = [row[k % 2] for k, row in enumerate(sentence_rows(count))]
    return [
        {"text": text, "people": [int(word.strip(".,") in _PEOPLE) for word in text.split()]}
        for text in texts
    ]


class DigitScorer(torch.nn.Linear):
    def forward(self, batch):
        return {"digit": super().forward(torch.stack(batch.inputs))}


class Sums(lclr.Task):
    """Two noisy one-hot digits from 0 to 2, of which only the sum is labelled."""

    def __init__(self):
        digit = cp.Variable((2, 3), boolean=True, name="digit")
        total = cp.Variable(5, boolean=True, name="total")
        adds_up = cp.sum(digit @ np.arange(3)) == total @ np.arange(5)
        one_each = [cp.sum(digit, axis=1) == 1, cp.sum(total) == 1]
        self.space = lclr.Space.from_cvxpy([digit, total], [*one_each, adds_up])

    def build_scorer(self):
        return DigitScorer(3, 3)

    def example(self, x):
        return lclr.Example(self.space, inputs=torch.tensor(x, dtype=torch.float32))

    def agreeing(self, x, label):
        return {"total": np.arange(5) == label}

    def answer(self, x, h):
        return int(h["total"].argmax())


def sum_rows(count):
    rng = np.random.default_rng(0)
    digits = rng.integers(3, size=(count, 2))
    xs = (np.eye(3)[digits] + rng.normal(scale=0.1, size=(count, 2, 3))).round(2)
    return list(zip(xs.tolist(), digits.sum(axis=1).tolist(), strict=True))


_PEOPLE = ["Anna", "Boris", "Carla", "David", "Elena", "Frank"]
_DEEDS = {"met": "saw", "phoned": "called", "helped": "assisted", "thanked": "praised"}
_PLACES = ["Paris", "Oslo", "Lima", "Cairo"]


def sentence_rows(count):
    """b says what a says, or the two people trade roles. Word overlap cannot tell which."""
    rng, rows = np.random.default_rng(0), []
    for number in range(count):
        (one, other), deed = rng.choice(_PEOPLE, 2, replace=False), rng.choice(list(_DEEDS))
        place, days, label = rng.choice(_PLACES), rng.integers(2, 9), number % 2 == 0
        a = f"{one} {deed} {other} in {place} {days} days ago."
        one, other = (one, other) if label else (other, one)
        rows.append((a, f"In {place}, {one} {rng.choice([deed, _DEEDS[deed]])} {other}.", label))
    return rows


def prepared(task, rows):
    task.prepare([Row(Pair(a, b), label) for a, b, label in rows], np.random.default_rng(0))
    return task


def random_model(task, seed=0, solver="auto"):
    model = lclr.LCLR(zero_scorer(task), lclr.ILPLayer(solver)).requires_grad_(False)
    model.scorer.u.normal_(generator=torch.Generator().manual_seed(seed))
    return model


def tiny_encoder(folder):
    """A random BERT that knows the words of `sentence_rows`, saved as the hub would have it."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = {
        word.lower() for row in sentence_rows(200) for text in row[:2] for word in text.split()
    }
    words = sorted({word.strip(".,") for word in words})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", "##s", *words]
    sizes = {"hidden_size": 16, "intermediate_size": 32, "max_position_embeddings": 64}
    config = BertConfig(vocab_size=len(pieces), num_hidden_layers=1, num_attention_heads=2, **sizes)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        BertModel(config).save_pretrained(folder)
    vocabulary = {piece: k for k, piece in enumerate(pieces)}
    BertTokenizer(vocab=vocabulary, do_lower_case=True).save_pretrained(folder)
    return folder
