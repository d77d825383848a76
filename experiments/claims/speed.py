"""The time to check one claim against a text that no cache has seen, by the length of the text.

python -m experiments.claims.speed RUN
"""

import os
import sys
import time
from collections.abc import Callable
from itertools import chain, islice
from tempfile import TemporaryDirectory

import numpy as np

import lclr_torch as lclr
from experiments.claims.pretrained import Pretrained
from lclr_torch.pairs.corpora.fever import fever
from lclr_torch.pairs.pair import Pair

LENGTHS, TEXTS, TEXTS_OF_PEER = (20, 500, 5000), 9, 2
PAST_THE_LIMIT = 17_500  # words, which have too many tokens but not too many characters


def seconds(check: Callable, xs: list[Pair]) -> float:
    times = []
    for x in xs:
        start = time.perf_counter()
        check(x)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def main(folder: str) -> None:
    run, peer = lclr.load(folder), Pretrained()
    pages = iter({row.x.a: row.x.b for row in fever().test}.items())

    def pair(length: int) -> Pair:
        """New pages, end to end, with a claim about the first."""
        first, claim = next(pages)
        words = chain(first.split(), (word for page, _ in pages for word in page.split()))
        return Pair(" ".join(islice(words, length)), claim)

    def refuse(x: Pair) -> None:
        try:
            run.predict([x])
        except lclr.LCLRError:
            return
        raise AssertionError("the text was taken")

    for check in (lambda x: run.predict([x]), peer):
        check(pair(100))  # this loads the models
    for length in LENGTHS:
        xs = [pair(length) for _ in range(TEXTS)]
        new, again = (seconds(lambda x: run.predict([x]), xs) for _ in range(2))
        theirs = seconds(peer, xs[:TEXTS_OF_PEER])
        print(f"| {length:,} | {new:.3f} | {again:.3f} | {theirs:.2f} | {theirs / new:.0f} |")
    print(f"refusal: {seconds(refuse, [Pair('a, b ' * (PAST_THE_LIMIT // 2), 'b')] * TEXTS):.3f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as os.environ["LCLR_CACHE"]:
        main(*sys.argv[1:])
