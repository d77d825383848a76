"""What the trained and the untrained word aligner share."""

from lclr_torch.errors import LCLRError
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences import limits
from lclr_torch.pairs.task import PairTask
from lclr_torch.pairs.text.parses import spaced_words, tidied_words

DEFAULT_ENCODER = "google-bert/bert-base-multilingual-cased"
USUAL_DEPTH = 2 / 3  # of the encoder, at which its vectors are taken
_MOST_CELLS = 100_000


class SpacedWordsTask(PairTask):
    """Its tokens are the words between spaces, as they are for other aligners."""

    def tokens(self, text: str) -> list[str]:
        words = limits.WHOLE.checked_tokens(text, lambda whole: spaced_words(whole).words)
        return list(tidied_words(words).words)

    def check(self, x: Pair) -> None:
        n, m = (len(self.tokens(text)) for text in x)
        if n * m > _MOST_CELLS:
            raise LCLRError(f"a pair has at most {_MOST_CELLS:,} pairs of words, got {n} × {m}")
