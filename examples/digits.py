"""A task of one's own: is this handwritten digit an 8? The evidence is four regions of the image.

lclr train --config-dir examples task=digits
"""

from itertools import product

import cvxpy as cp
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_digits

import lclr_torch as lclr

HOMES = {"top_left": (0, 0), "top_right": (0, 4), "low_left": (4, 0), "low_right": (4, 4)}
PIXELS = [f"pixel {i},{j}" for i, j in product(range(4), repeat=2)]
MOVED = (np.arange(9) != 4)[:, None]  # of the 3 × 3 places of a region, all but the middle


class Digits(lclr.Task):
    """Each quarter has a learnt template. At most `moves` of them may shift by a pixel."""

    dev_metric = "f1"

    def __init__(self, digit: int = 8, moves: int = 2) -> None:
        self.digit = digit
        self.features = {region: [*PIXELS, "moved"] for region in HOMES}
        self.heuristic = {region: {"moved": -1.0} for region in HOMES}  # two-stage is rigid

        places = [cp.Variable((3, 3), boolean=True, name=region) for region in HOMES]
        once = [cp.sum(place) == 1 for place in places]
        few_move = sum(1 - place[1, 1] for place in places) <= moves
        self.space = lclr.Space.from_cvxpy(places, [*once, few_move])

    def check(self, x: np.ndarray) -> None:
        if np.size(x) != 64:
            raise lclr.LCLRError(f"expected an image of 64 pixels, got the shape {np.shape(x)}")

    def example(self, x: np.ndarray) -> lclr.Example:
        windows = sliding_window_view(np.pad(np.reshape(x, (8, 8)) / 16, 1), (4, 4))
        features = {
            region: np.hstack([windows[i : i + 3, j : j + 3].reshape(9, 16), MOVED])
            for region, (i, j) in HOMES.items()
        }
        return lclr.Example(self.space, features)

    def part_name(self, x: np.ndarray, block: str, index: tuple[int, ...]) -> str:
        return f"{block} {'↖↑↗←·→↙↓↘'[3 * index[0] + index[1]]}"

    def data(self) -> list[tuple[np.ndarray, bool]]:
        """UCI's optical digits (Alpaydin and Kaynak, CC BY 4.0), as scikit-learn ships them."""
        images, digits = load_digits(return_X_y=True)
        return list(zip(images, digits == self.digit, strict=True))
