"""A network of one's own: does a strip of handwritten digits have a 3 somewhere before a 7?

A convolutional network scores each image as a 3 and as a 7, and the constraints keep the two in
order. No image has a label, yet the network learns to find both digits.

lclr train --config-dir examples task=strips
"""

import cvxpy as cp
import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

import lclr_torch as lclr

LENGTH = 4  # images in a strip


class DigitScorer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * 4 * 4, 2),
        )

    def forward(self, batch: lclr.Batch) -> dict[str, torch.Tensor]:
        images = torch.stack(batch.inputs).view(-1, 1, 8, 8)
        first, second = self.network(images).view(len(batch), LENGTH, 2).unbind(-1)
        return {"first": first, "second": second}


class Strips(lclr.Task):
    """x is `LENGTH` images of 64 pixels each."""

    def __init__(self, digits: tuple[int, int] = (3, 7)) -> None:
        self.digits = digits
        first, second = (cp.Variable(LENGTH, boolean=True, name=n) for n in ("first", "second"))
        place = np.arange(LENGTH)
        in_order = [cp.sum(first) == 1, cp.sum(second) == 1, place @ first + 1 <= place @ second]
        self.space = lclr.Space.from_cvxpy([first, second], in_order)

    def build_scorer(self) -> nn.Module:
        return DigitScorer()

    def check(self, x: np.ndarray) -> None:
        if np.size(x) != LENGTH * 64:
            raise lclr.LCLRError(f"expected {LENGTH} images of 64 pixels, got {np.shape(x)}")

    def example(self, x: np.ndarray) -> lclr.Example:
        return lclr.Example(self.space, inputs=torch.tensor(x, dtype=torch.float32) / 16)

    def data(self) -> dict[str, list[tuple[np.ndarray, bool]]]:
        """UCI's optical digits (Alpaydin and Kaynak, CC BY 4.0). No two splits share an image."""
        images, digits = load_digits(return_X_y=True)
        rng, data = np.random.default_rng(0), {}
        pools = np.split(rng.permutation(len(digits)), [1200, 1400])
        for split, pool, count in zip(
            ("train", "dev", "test"), pools, (2000, 200, 500), strict=True
        ):
            odds = np.where(np.isin(digits[pool], self.digits), 10, 1)  # to balance the labels
            strips = rng.choice(pool, (count, LENGTH), p=odds / odds.sum())
            data[split] = [(images[strip], self.in_order(digits[strip])) for strip in strips]
        return data

    def in_order(self, digits: np.ndarray) -> bool:
        first, second = (digits == digit for digit in self.digits)
        return bool((np.cumsum(first)[:-1] * second[1:]).any())
