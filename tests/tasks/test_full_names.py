"""A model that was trained on single words, on names as lists have them."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings

import lclr_torch as lclr
from lclr_torch.pairs.names.full_names import FullNames
from lclr_torch.pairs.pair import Pair
from tests.oracles import rngs
from tests.samples import NAMES

pytestmark = pytest.mark.slow
RIGHT = "Кало Мируне Шода"
LISTED = ["Кало Мируне Дака", "Руне Мируне Шода", RIGHT, "Нека Лока Шода", "Шода", "Кало"]


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    lclr.train(["trainer.epochs=3", f"hydra.run.dir={folder}"], data=NAMES)
    return lclr.load(folder)


def best_by_enumeration(a, b, score, costs):
    """A word is left over, or matches a word or a run of up to three, or the whole other name."""

    def runs(words):
        sizes = {*range(1, min(len(words), 3) + 1), len(words)}
        return [
            [(k + d) % len(words) for d in range(size)] for size in sizes for k in range(len(words))
        ]

    def weight(words, places):
        return sum(len(words[k]) ** 0.5 for k in places)

    def left_over(own, places, other):
        return weight(own, places) * (costs.extra if len(own) > len(other) > 1 else costs.unmatched)

    @cache
    def best(free_a, free_b):
        totals = [left_over(a, free_a, b) + left_over(b, free_b, a)]
        for x, y in product(runs(a), runs(b)):
            if min(len(x), len(y)) == 1 and free_a >= set(x) and free_b >= set(y):
                [f] = score([("".join(a[k] for k in x), "".join(b[k] for k in y))])
                rest = best(free_a - set(x), free_b - set(y))
                totals.append((weight(a, x) + weight(b, y)) * f + rest)
        return max(totals)

    all_a, all_b = frozenset(range(len(a))), frozenset(range(len(b)))
    return best(all_a, all_b) / (weight(a, all_a) + weight(b, all_b))


def is_same_name(a, b, pieces, score, costs):
    """The manual's verdict, for names with no initials."""
    total, matched = 0.0, (set(), set())
    for piece in pieces:
        x, y = (
            {" ".join(name)[:place].count(" ") for place in places}
            for name, places in ((a, piece.of_a), (b, piece.of_b))
        )
        alone = [(score([(a[i], b[j])])[0], {i}, {j}) for i in x for j in y]
        f, x, y = max([(score([piece.x])[0], x, y), *alone], key=lambda match: match[0])
        if f < costs.floor:
            return False
        for name, words, known in zip((a, b), (x, y), matched, strict=True):
            total += f * sum(np.sqrt(len(name[k])) for k in words)
            known |= words
    for name, other, known in zip((a, b), (b, a), matched, strict=True):
        for k in set(range(len(name))) - known:
            if not len(name) > len(other) > 1:
                return False
            if not min(known, default=k) < k < max(known, default=k):
                total += np.sqrt(len(name[k])) * costs.extra / 2
    return total >= 0


@settings(max_examples=60)
@given(rng=rngs)
def test_the_matching_of_words_is_the_best_of_all(rng):
    known = {}

    def score(pairs):
        return np.array([known.setdefault(tuple(x), np.float32(rng.normal())) for x in pairs])

    # No word is short enough to be initials.
    sizes = rng.permutation([rng.integers(1, 6), rng.integers(2, 6)])
    a, b = (["word" + "s" * k for k in range(size)] for size in sizes)
    names = FullNames.of([Pair(*pair) for pair in NAMES], sounds=True)
    [found] = names.decompositions([Pair(" ".join(a), " ".join(b))], score)
    expected = best_by_enumeration(a, b, score, costs := names._costs(score))
    matched = [score([piece.x])[0] for piece in found.pieces]
    of_pieces = np.dot([piece.weight for piece in found.pieces], matched)
    left_over = [term for term in found.terms if term.feature == "word left over"]
    assert of_pieces + sum(term.value for term in left_over) == pytest.approx(expected, abs=1e-5)
    assert of_pieces + sum(t.value for t in found.terms) == pytest.approx(found.score, abs=1e-5)
    is_yes = is_same_name(a, b, found.pieces, score, costs)
    assert (found.score >= 0) == is_yes
    if is_yes == (expected >= 0):
        assert found.score == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "query",
    [
        "Kalo Mirune Shoda",
        "SHODA, Kalo Mirune",
        "Kalo Shoda",
        "Kalo M. Shoda",
        "Kalo M Shoda",
        "K. M. Shoda",
        "K.M. Shoda",
        "KM Shoda",
        "Dr. Kalo Mirune Shoda",
        "Kalomirune Shoda",
        "Kalo Mi Rune Shoda",
    ],
)
def test_rank_predict_and_explain_agree_on_the_right_name(words, query):
    [ranked], records = (
        words.rank(query, LISTED, top=9),
        words.predict([(query, b) for b in LISTED]),
    )
    scores = {match["candidate"]: match["score"] for match in ranked["matches"]}
    assert ranked["matches"][0]["candidate"] == RIGHT
    assert [scores[b] for b in LISTED] == pytest.approx([r["score"] for r in records], abs=1e-4)
    explanation = words.explain(query, RIGHT)
    assert explanation.prediction
    for total in (explanation.table.to_numpy().sum(), sum(explanation.structure.shares.values())):
        assert total == pytest.approx(scores[RIGHT], abs=1e-4)
    assert [*map(list, explanation.structure.links)] == records[LISTED.index(RIGHT)]["alignment"]


def test_less_of_a_name_scores_less_and_a_wrong_word_less_still(words):
    queries = [
        "Kalo Mirune Shoda",
        "Kalo M. Shoda",
        "Kalo Shoda",
        "Kalo D. Shoda",
        "Kalo Daka Shoda",
    ]
    whole, initial, missing, *wrong = words.predictor([(a, RIGHT) for a in queries])
    assert whole > initial > missing > max(wrong)


def test_the_list_may_be_the_side_with_initials(words):
    [ranked] = words.rank("Kalo Mirune Shoda", ["Д. М. Шода", "К. М. Шода", "К. М. Дака"], top=1)
    assert ranked["matches"][0]["candidate"] == "К. М. Шода"


def test_links_count_the_letters_of_the_names_as_given(words):
    [record] = words.predict([("Shoda, K.", "Кало Шода")])
    linked = [record["tokens_a"][i] + record["tokens_b"][j] for i, j in record["alignment"]]
    assert linked[-4:] == ["oо", "dд", "aа", "kк"]
    assert words.align([("Shoda, K.", "Кало Шода")]) == ["0-1 1-0"]


def test_the_next_best_alignments_fall_and_what_ifs_hold(words):
    scores = [each.score for each in words.k_best("Kalo Shoda", RIGHT, k=6)]
    assert np.diff(scores).max() <= 1e-5 < scores[0] - scores[-1]
    for link in (0, 1), (0, 5):  # within a pair of matched words, and across two
        forced = words.explain("Kalo Shoda", RIGHT, force=[link])
        assert link in forced.structure.links
        assert forced.score < forced.free_score == pytest.approx(scores[0])


def test_many_words_and_bare_marks_are_scored_alike_everywhere(words):
    queries = [
        " ".join(a for a, _ in NAMES[:9]),
        " ".join(a for a, _ in NAMES[:8]),
        "Dr.",
        "K. .",
        "7 7",
    ]
    listed = [" ".join(b for _, b in NAMES[:9]), " ".join(b for _, b in NAMES[7::-1]), "К", RIGHT]
    score = words.predictor
    expected = score(list(product(queries, listed))).reshape(len(queries), -1)
    assert np.allclose(list(score.score_rows(queries, listed)), expected, atol=1e-4)
    assert expected[0, 0] > 0 < expected[1, 1]
