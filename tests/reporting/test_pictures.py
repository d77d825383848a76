from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

import lclr_torch as lclr
from lclr_torch.pairs.explanation import PairExplanation
from lclr_torch.pairs.pictures.alignment import Alignment
from lclr_torch.pairs.pictures.figures import draw_on
from lclr_torch.pairs.pictures.sides import DELETED_EDGE, MATCHED_EDGE
from lclr_torch.reporting.pictures.canvas import figure_of, pixels
from lclr_torch.support.bidi import isolated

KINDS = pytest.mark.parametrize("kind", ["matrix", "arcs"])


def draw(picture, kind):
    return figure_of(lambda axes: draw_on(axes, picture, kind))


def alignment(a, b):
    return Alignment(a, b, np.eye(len(a), len(b)), [(0, 0)], 1.0, "$\\frac$", {"$\\bias$": 1.0})


def explained(a, b, table=None):
    table = pd.DataFrame(table or {"bias": {"(whole input)": 1.0}}).fillna(0.0)
    return PairExplanation(1.0, True, table, None, "yes", alignment(a, b))


def labels(picture, kind=None):
    pixels(figure := draw(picture, kind))
    return {text.get_text(): text.get_position() for text in figure.axes[0].texts}


@KINDS
@pytest.mark.parametrize(
    ("tokens", "leftwards"),
    [("דן", True), ("لا", True), ("ян", False), (["שלום", "עולם"], True), (["hello", "דן"], False)],
)
def test_a_text_runs_the_way_of_its_script(tokens, leftwards, kind):
    at = labels(alignment("אב" if leftwards else "xy", tokens), kind)
    assert (at[tokens[1]][0] < at[tokens[0]][0]) == leftwards


@pytest.mark.parametrize(
    ("a", "b"),
    [("dani", "דניה"), ("سلام", "slam"), (["we", "saw", "him"], ["אנו", "ראינו", "אותו"])],
)
def test_links_in_order_do_not_cross_between_two_directions(a, b):
    picture = replace(alignment(a, b), links=[(k, k) for k in range(len(a))])
    [links] = [c for c in draw(picture, "arcs").axes[0].collections if c.get_gid() == "links"]
    starts, ends = np.array([curve[[0, -1]] for curve in links.get_segments()]).swapaxes(0, 1)
    assert (np.sign(np.diff(starts, axis=0)) == np.sign(np.diff(ends, axis=0))).all()


@KINDS
def test_a_bare_picture_has_only_the_tokens(kind):
    axes = explained("ab", "cd").plot(kind, Figure().add_subplot(), bare=True)
    assert sorted(text.get_text() for text in axes.texts) == list("abcd")
    assert not axes.child_axes


@pytest.mark.parametrize("tokens", ["ab", "abcdefghijkl", [f"word{k}" for k in range(30)]])
def test_tensorboard_need_not_shrink_a_picture(tokens):
    assert explained(tokens, tokens).pixels().shape[1:] == (350, 3)


@pytest.mark.parametrize(
    ("line", "marked"),
    [
        ("h ↔ ח (+0.34)", "h ↔ ח| (+0.34)"),
        ("(תל אביב ↔ تل أبيب)", "|(תל אביב| ↔ تل أبيب|)"),
        ("tag[שלום, 3]", "tag[שלום|, 3]"),
        ("д ↔ 山", "д ↔ 山"),
    ],
)
def test_a_right_to_left_phrase_is_kept_apart_from_its_line(line, marked):
    assert isolated(line) == marked.replace("|", "\u200e")


def test_the_table_keeps_its_columns_in_any_script():
    parts = ["shan ↔ 山", "(dan ↔ דן)"]
    table = {f"a long name of the feature number {k}": dict.fromkeys(parts, k) for k in (1, 2, 3)}
    explanation = explained("ab", "cd", table)
    _, _, *lines = repr(explanation).replace("\u200e", "").replace("山", "xx").splitlines()
    assert {line.index("a long") for line in lines} == {len("  +6.00  (dan ↔ דן)  ")}
    assert max(map(len, lines)) <= 100
    cells = ElementTree.fromstring(explanation._repr_html_()).findall(".//td[2]")
    assert [cell.text for cell in cells] == list(map(isolated, parts))


@KINDS
@pytest.mark.filterwarnings("error")
def test_no_glyph_is_a_box_and_no_text_is_maths(kind):
    assert "$\\oops$" in labels(alignment(["$\\oops$", "\U00013000", "\U0010fffd"], "東दิ"), kind)


@KINDS
def test_the_shares_that_are_shown_sum_to_the_score(kind):
    shares = {f"feature {k}": (-1) ** k * k / 4 for k in range(12)}
    shown = labels(replace(alignment("ab", "cd"), shares=shares), kind)
    rows = {y for text, (_, y) in shown.items() if text.startswith(("feature", "5 smaller"))}
    numbers = [float(text) for text, (_, y) in shown.items() if y in rows and text[0] in "+-"]
    assert (len(numbers), sum(numbers)) == (8, sum(shares.values()))


@KINDS
def test_an_edge_is_matched_if_both_of_its_ends_are(kind):
    links, edges = [(0, 1), (1, 0), (2, 2)], ([(0, 1), (0, 2)], [(1, 0), (2, 1)])
    figure = draw(replace(alignment("abc", "def"), links=links, edges=edges), kind)
    trees = [
        own.get_color().tolist() for own in figure.axes[0].collections if own.get_gid() == "tree"
    ]
    assert trees == [[[*to_rgba(MATCHED_EDGE)], [*to_rgba(DELETED_EDGE)]]] * 2


def test_long_texts_run_down_the_page():
    words = [f"word{k}" for k in range(60)]
    at = labels(alignment(words, ["a", "b"]))
    assert len({at[word][0] for word in words}) == 1
    assert at["a"][0] > at["word0"][0]


@KINDS
def test_a_picture_stays_within_the_callers_axes(kind):
    figure = Figure(figsize=(6, 2))
    left, own, right = figure.subplots(1, 3)
    draw_on(own, alignment([f"word{k}" for k in range(14)], ["a long word", "b"]), kind)
    pixels(figure)
    for artist in [*own.texts, *own.child_axes]:
        assert own.bbox.count_contains(artist.get_window_extent().corners()) == 4
    assert [left.has_data(), own.has_data(), right.has_data()] == [False, True, False]
    assert figure.get_size_inches().tolist() == [6, 2]


@pytest.mark.slow
@KINDS
def test_plot_shows_the_whole_input_and_a_colour_bar(run, kind):
    explanation, open_before = run.explain("Haifa", "חיפה"), pyplot.get_fignums()
    axes = explanation.plot(kind)
    assert {"bias", f"f(x) = {explanation.score:+.2f}"} < {text.get_text() for text in axes.texts}
    assert axes.child_axes[0]._colorbar.vmax == pytest.approx(
        abs(explanation.structure.gains).max()
    )
    pyplot.close(axes.figure)
    with pytest.raises(lclr.LCLRError, match="'matrix' or 'arcs'"):
        explanation.plot("grid")
    assert pyplot.get_fignums() == open_before
