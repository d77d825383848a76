"""Whole sources as lists of rows. Keywords are the fields of the reader."""

from lclr_torch.learning.labels.yes_no import YES_NO
from lclr_torch.pairs.files import pairs
from lclr_torch.pairs.files.reader import PairReader
from tests.samples import TwoPeaks


def read_pairs(source, kind=YES_NO, *, trust_numbers=True, **fields):
    return list(pairs.read_pairs(source, PairReader(**fields), kind, trust_numbers=trust_numbers))


def read_texts(source):
    return list(PairReader().texts(source))


def read_parallel(source):
    return list(PairReader().parallel(TwoPeaks(), source))


def rows_of(task, source, *, labelled=False):
    return list(PairReader().rows(task, source, labelled=labelled))
