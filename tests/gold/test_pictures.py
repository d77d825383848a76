"""Any block can be drawn, and a user's names stay text."""

import io

import matplotlib
import numpy as np
import pytest

import lclr_torch as lclr
from lclr_torch.reporting.pictures.canvas import BARE, CARD, FULL, figure_of, pixels
from lclr_torch.reporting.pictures.grids import draw_grids
from lclr_torch.runs.block_grids import grids_of
from tests.samples import Windows


def block(shape, *indices):
    h = np.zeros(shape, bool)
    for index in indices:
        h[index] = True
    return h


def svg_of(grids, style=FULL):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure_of(lambda axes: draw_grids(axes, "verdict", grids, style)).savefig(
            svg := io.StringIO(), format="svg"
        )
    return svg.getvalue()


@pytest.mark.parametrize(
    ("h", "drawn"),
    [
        (block((), ()), (1, 1)),
        (block(500), (1, 0)),
        (block(500, 7, 400), (1, 2)),
        (np.ones(500, bool), (1, 120)),
        (block((30, 3), (0, 1)), (3, 30)),
        (block((20, 20, 2), (3, 5, 1)), (1, 2)),
        (block((100, 100)), (0, 0)),
    ],
)
def test_a_long_axis_keeps_only_the_positions_with_a_part(h, drawn):
    [grid] = grids_of(Windows(), None, {"block": h, "empty": block(0)}, {})
    assert grid.chosen.shape == (len(grid.rows), len(grid.columns)) == drawn
    assert grid.chosen.sum() == min(h.sum(), 120)
    assert grid.title in svg_of([grid])


def test_a_block_of_three_axes_is_drawn_if_the_gold_gives_it():
    h = {"tag": block((2, 2), (0, 0)), "transition": block((1, 2, 2), (0, 0, 1))}
    assert [grid.title for grid in grids_of(Windows(), None, h, {})] == ["tag"]
    assert [
        grid.gold is None for grid in grids_of(Windows(), None, h, {"transition": h["transition"]})
    ] == [True, False]


def test_a_bare_grid_has_no_verdict_no_key_and_no_empty_block():
    h = {"start": block(2, 0), "unused": block(2)}
    grids = grids_of(Windows(), None, h, h)
    for text in ("verdict", "chosen and gold", "unused"):
        assert text in svg_of(grids)
        assert text not in svg_of(grids, BARE)


def test_a_long_sequence_runs_down_a_card_of_tensorboard():
    grids = grids_of(Windows(), None, {"tag": block((50, 5))}, {})
    height, width, _ = pixels(figure_of(lambda axes: draw_grids(axes, "", grids, CARD))).shape
    assert width == 350 < height


def test_names_stay_text_and_must_fit_their_axes():
    class Named(Windows):
        def axis_names(self, x, block):
            return [x]

    h = {"start": block(2, 0)}
    svg = svg_of(grids_of(Named(), ["<script>", r"$\frac$"], h, h))
    assert "&lt;script&gt;" in svg
    assert r"$\frac$" in svg
    with pytest.raises(lclr.LCLRError, match=r"axis_names of 'start' need the lengths \(2,\)"):
        grids_of(Named(), ["one"], h, {})
