"""The word aligner, on a tiny random encoder, in which only equal words are alike."""

import json

import numpy as np
import pandas as pd
import pytest

import lclr_torch as lclr
from lclr_torch.app.cli import main
from lclr_torch.pairs.words.piece_features import link_features
from lclr_torch.resources.text_encoder import Pieces
from tests.samples import sentence_rows

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
PAIRS = [row[:2] for row in sentence_rows(60)]
LINES = ["Anna met Boris ||| Anna met Boris", "in Oslo ||| in Oslo"]
LINKS = ["0-0 1-1 2-2", "0-0 1-1"]


@pytest.fixture
def command(capsys, encoder):
    """The output of a command that needs no run."""

    def output(*arguments, status=0):
        assert main([*arguments, "--encoder", str(encoder)]) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out.splitlines()

    return output


@pytest.fixture
def job(encoder):
    return ["task=word_alignment", f"task.encoder={encoder}", "trainer.epochs=2"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pairs.txt", "\n".join(LINES)),
        ("pairs.en-de", "\r\n".join(line.replace(" ", "  ") for line in LINES) + "\r\n"),
        ("returns.txt", "\r".join(LINES)),
        ("pairs.tsv", "\n".join(LINES).replace(" ||| ", "\t")),
        ("pairs.csv", "\n".join(["source,target", *LINES]).replace(" ||| ", ",")),
        (
            "pairs.jsonl",
            "\n".join(
                json.dumps({s: t.split() for s, t in zip("ab", x.split("|||"), strict=True)})
                for x in LINES
            ),
        ),
    ],
)
def test_every_format_gives_the_same_lines(name, text, encoding, scratch, command):
    (scratch / name).write_bytes(text.encode(encoding))
    assert command("align", name) == LINKS


def test_a_line_that_is_no_pair_gets_an_empty_line_and_a_warning(scratch, command, caplog):
    bad = ["", "Anna |||", "||| Anna", "Anna", "a " * 501 + "||| a", "a" * 2_000_000 + " ||| a"]
    (scratch / "pairs.txt").write_text("\n".join([bad[0], LINES[0], *bad[1:], LINES[1], ""]))
    assert command("align", "pairs.txt") == ["", LINKS[0], "", "", "", "", "", LINKS[1]]
    for number in 1, 3, 4, 5, 6, 7:
        assert f"pairs.txt, line {number}:" in caplog.text


def test_only_a_newline_ends_a_line_and_only_spaces_a_word(scratch, command):
    text = "Anna\u2028x\x85y met Boris\r||| Anna\u00a0x met Boris\n"
    (scratch / "pairs.txt").write_text(text, "utf-8")
    [line] = command("align", "pairs.txt")
    assert max(line.split()) == "2-2"


def test_links_count_the_words_of_a_given_list(encoder):
    words = ["Anna met", "Boris", "in Oslo"]
    assert lclr.align([(words, words)], encoder=str(encoder)) == ["0-0 1-1 2-2"]
    assert (
        lclr.align(pd.DataFrame({"a": ["in Oslo"], "b": ["in Oslo"]}), encoder=str(encoder))
        == LINKS[1:]
    )


def test_a_run_with_other_tokens_still_counts_words(run):
    assert run.align([("New York", "ניו יורק"), ("Tel-Aviv", "תל אביב")]) == ["0-0 1-1", "0-0 0-1"]


@pytest.mark.parametrize(
    ("links", "first"), [("0-0 1-1 2p2 2-1\n0-0\n", "0"), ("1-1 2-2 3?3 3-2\n1-1", "1")]
)
def test_the_error_rate_counts_possible_links_for_precision_alone(links, first, scratch, command):
    (scratch / "pairs.txt").write_text("\n".join(LINES))
    (scratch / "gold").write_text(links)
    [line] = command(
        "evaluate", "pairs.txt", "--alignments", "--links", "gold", "--first-index", first
    )
    assert json.loads(line)["aer"] == pytest.approx(1 - (3 + 4) / (5 + 4))


@pytest.mark.parametrize(
    ("links", "flags", "message"),
    [
        ("1-1 3-3\n2-2", [], "--first-index 1"),
        ("0-0\n1-1", ["--first-index", "1"], "line 1: the link 0-0 counts from 0"),
        ("0-0", [], "has 1 lines, but pairs.txt has 2 pairs"),
    ],
)
def test_links_that_do_not_fit_their_pairs_are_refused(links, flags, message, scratch, command):
    (scratch / "pairs.txt").write_text("\n".join(LINES))
    (scratch / "gold").write_text(links)
    assert message in command(
        "evaluate", "pairs.txt", "--alignments", "--links", "gold", *flags, status=1
    )


def test_it_learns_from_text_alone_and_reloads(job, scratch, capsys):
    (scratch / "text.txt").write_text("\n".join(" ||| ".join(pair) for pair in PAIRS))
    run = lclr.train([*job, "data.train=text.txt"])
    assert run.metrics["test"]["accuracy"] > 0.7
    capsys.readouterr()
    assert main(["align", str(run.folder), "text.txt"]) == 0
    assert capsys.readouterr().out.splitlines() == run.align(PAIRS)
    explanation = lclr.load(run.folder).explain(*PAIRS[0])
    assert explanation.table.to_numpy().sum() == pytest.approx(explanation.score, abs=1e-4)


@pytest.mark.parametrize("labels", ["true", "false"])
def test_gold_links_teach_a_word_to_take_two(labels, job, scratch):
    people, places = (
        ["Anna", "Boris", "Carla", "David", "Elena"],
        ["Paris", "Oslo", "Lima", "Cairo"],
    )
    pairs = [
        (f"{who} met {where}", f"{who} met {where} days") for who in people for where in places
    ]
    (scratch / "gold.txt").write_text("".join(f"{a}\t{b}\t0-0 1-1 2-2 2-3\n" for a, b in pairs))
    gold = ["alignments=files", "alignments.train=gold.txt", "trainer=indirect"]
    run = lclr.train([*job, *gold, f"trainer.labels={labels}"])
    unseen = [("Frank met Oslo", "Frank met Oslo days")]
    assert lclr.align(unseen, encoder=job[1].partition("=")[2]) == ["0-0 1-1 2-2"]
    assert run.align(unseen) == ["0-0 1-1 2-2 2-3"]


def test_rules_and_bounds_hold(job, scratch):
    (scratch / "link_rules.py").write_text(
        'def last_to_first(h, pair):\n    return [h["match"][len(pair.a) - 1, 0] == 1]\n'
    )
    run = lclr.train(
        [*job, "task.most=[1,1]", "task.constraints=[link_rules.last_to_first]"], data=PAIRS[:20]
    )
    assert run.align([("Anna met Boris", "Anna met Boris")]) == ["1-1 2-0"]


def features_of(a, b):
    """Each word is a list of its pieces' vectors."""

    def pieces(words):
        numbers = [k for k, word in enumerate(words) for _ in word]
        vectors = np.array([piece for word in words for piece in word]).reshape(-1, 8)
        return Pieces(vectors, np.array(numbers, int))

    return link_features(["w"] * len(a), ["w"] * len(b), pieces(a), pieces(b))


def test_the_pieces_of_one_word_can_match_two_words():
    u, v, w, *_ = 10 * np.eye(8)
    found = features_of([[u, v], [w]], [[w], [u], [v]])
    assert found["thresholding finds it"].tolist() == [[0, 1, 1], [1, 0, 0]]
    assert found["root of mutual preference"].round().tolist() == [[0, 1, 1], [1, 0, 0]]
    assert found["adds a spare word to a link"].tolist() == [[0, 1, 1], [0, 0, 0]]


def test_no_feature_favours_a_side_or_a_word_order():
    rng = np.random.default_rng(0)
    a, b = ([2 * rng.normal(size=(k, 8)) for k in sizes] for sizes in ([1, 3, 1, 2], [2, 1, 1] * 2))
    swapped, backwards = features_of(b, a), features_of(a, b[::-1])
    for name, values in features_of(a, b).items():
        np.testing.assert_allclose(values, swapped[name].T, err_msg=name)
        np.testing.assert_allclose(values, backwards[name][:, ::-1], err_msg=name)


def test_a_sign_that_is_read_as_a_word_is_no_punctuation():
    signs, none = [",", "。", "«", "%", "$"], Pieces(np.zeros((0, 8)), np.zeros(0, int))
    found = link_features(["word"], signs, none, none)
    assert found["only one is punctuation"].tolist() == [[1, 1, 1, 0, 0]]


def test_words_with_no_pieces_and_long_texts_keep_their_numbers(encoder):
    pairs = [("\u200b Anna met", "Anna met"), ("\u200b", "Anna")]
    assert lclr.align(pairs, encoder=str(encoder)) == ["1-0 2-1", ""]
    texts = [["Anna", "Annas"] * 30, ["Oslo"]]  # the first needs two windows
    words = lclr.TextEncoder(encoder)
    for pieces, sums in zip(words.pieces(texts), words.vectors(texts), strict=True):
        summed = [pieces.vectors[pieces.words == k].sum(axis=0) for k in range(len(sums))]
        np.testing.assert_allclose(summed, sums, atol=0.01)
