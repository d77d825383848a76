"""A task of one's own: is this handwritten digit an 8? The evidence is a few patches of the image.

lclr train --config-dir examples task=digits
"""

from itertools import pairwise, product

import cvxpy as cp
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_digits

import lclr_torch as lclr

SIDE, PATCH = 8, 4
PLACES = SIDE - PATCH + 1
CORNERS = np.array(list(product(range(PLACES), repeat=2)))
PIXELS = [f"pixel {i},{j}" for i, j in product(range(PATCH), repeat=2)]
WHERE = [f"{axis} {k}" for axis in ("row", "column") for k in range(PLACES)]


class Digits(lclr.Task):
    """Learnt templates are laid on the image in a chain, each below the last and near it."""

    def __init__(self, digit: int = 8, patches: int = 3) -> None:
        self.digit, self.dev_metric = digit, "f1"
        names = [f"patch_{k}" for k in range(patches)]
        self.features = dict.fromkeys(names, PIXELS + WHERE)
        rows = np.linspace(0, PLACES - 1, patches).round().astype(int)
        self.heuristic = {  # start on ink, with the patches spread from top to bottom
            name: dict.fromkeys(PIXELS, 1.0) | {f"row {row}": 3.0}
            for name, row in zip(names, rows, strict=True)
        }

        blocks = [cp.Variable((PLACES, PLACES), boolean=True, name=name) for name in names]
        once = [cp.sum(block) == 1 for block in blocks]
        corners = [cp.vec(block, order="C") @ CORNERS for block in blocks]
        steps = [lower - upper for upper, lower in pairwise(corners)]  # down, and across
        chained = [rule for step in steps for rule in (step[0] >= 1, cp.abs(step[1]) <= 1)]
        self.space = lclr.Space.from_cvxpy(blocks, once + chained)

    def example(self, x: np.ndarray) -> lclr.Example:
        image = np.reshape(x, (SIDE, SIDE)) / 16
        pixels = sliding_window_view(image, (PATCH, PATCH)).reshape(len(CORNERS), -1)
        where = np.eye(PLACES)[CORNERS].reshape(len(CORNERS), -1)
        return lclr.Example(self.space, dict.fromkeys(self.features, np.hstack([pixels, where])))

    def part_name(self, x: np.ndarray, block: str, index: tuple[int, ...]) -> str:
        return f"{block} at row {index[0]}, column {index[1]}"

    def data(self) -> list[tuple[np.ndarray, bool]]:
        """UCI's optical digits (Alpaydin and Kaynak, CC BY 4.0), as scikit-learn ships them."""
        images, digits = load_digits(return_X_y=True)
        return list(zip(images, digits == self.digit, strict=True))
