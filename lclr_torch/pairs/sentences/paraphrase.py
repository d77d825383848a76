"""Paraphrase: do a and b mean the same?"""

from lclr_torch.pairs.sentences.task import SentenceTask


class Paraphrase(SentenceTask):
    """Both texts must be covered, and (a, b) scores the same as (b, a)."""

    covered = "ab"
