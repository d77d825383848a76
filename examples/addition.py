"""MNIST addition: what do two handwritten numbers add up to? Only the sums are labelled.

A network scores each image as each digit, and the constraints do the arithmetic.

lclr train --config-dir examples task=addition task.length=4
"""

import cvxpy as cp
import numpy as np
import torch
from handwriting import DigitReader, digit_images
from torch import nn

import lclr_torch as lclr

DIGITS = np.arange(10)


class NumberReader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.reader = DigitReader(10)
        for weights in self.reader.layers[-1].parameters():
            nn.init.zeros_(weights)  # a random start can settle on wrong names for the digits

    def forward(self, batch: lclr.Batch) -> dict[str, torch.Tensor]:
        a, b = self.reader(torch.stack(batch.inputs)).unbind(1)
        return {"a": a, "b": b}


class Addition(lclr.Task):
    """x is (2, length, 28, 28): the images of two numbers, each with its highest digit first."""

    def __init__(self, length: int = 4, images: str = "mnist") -> None:
        self.length, self.images = length, images
        a, b = (cp.Variable((length, 10), boolean=True, name=name) for name in "ab")
        total = cp.Variable((length + 1, 10), boolean=True, name="total")
        carry = cp.Variable(length, boolean=True)  # out of each column
        carried = np.eye(length, k=1) @ carry
        constraints = [
            *(cp.sum(number, axis=1) == 1 for number in (a, b, total)),
            (a + b - total[1:]) @ DIGITS + carried == 10 * carry,
            total[0] @ DIGITS == carry[0],
        ]
        self.space = lclr.Space.from_cvxpy([a, b, total], constraints)

    def build_scorer(self) -> nn.Module:
        return NumberReader()

    def check(self, x: np.ndarray) -> None:
        if np.shape(x) != (wanted := (2, self.length, 28, 28)):
            raise lclr.LCLRError(f"expected images of the shape {wanted}, got {np.shape(x)}")

    def example(self, x: np.ndarray) -> lclr.Example:
        return lclr.Example(self.space, inputs=torch.as_tensor(x))

    def agreeing(self, x: np.ndarray, label: int) -> dict[str, np.ndarray]:
        lower = [label // 10**place % 10 for place in reversed(range(self.length))]
        return {"total": np.equal.outer([label // 10**self.length, *lower], DIGITS)}

    def answer(self, x: np.ndarray, h: dict[str, np.ndarray]) -> int:
        return number(h["total"].argmax(axis=1))

    def data(self) -> dict[str, list[tuple[np.ndarray, int]]]:
        """Each training image is in one sum. The test images are grouped in ten ways."""
        rng, data = np.random.default_rng(0), {"train": [], "dev": [], "test": []}
        for split, (images, digits) in digit_images(self.images).items():
            usable = len(digits) - len(digits) % (2 * self.length)
            for _ in range(10 if split == "test" else 1):
                sums = rng.permutation(len(digits))[:usable].reshape(-1, 2, self.length)
                data[split] += [(images[k], sum(map(number, digits[k]))) for k in sums]
        return data


def number(digits: np.ndarray) -> int:
    return int("".join(map(str, digits)))
