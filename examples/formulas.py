"""Handwritten formulas: what is the value of 3 + 4 × 2 ÷ 7? Only the values are labelled.

A network scores each image as each symbol, and an automaton does the arithmetic.

lclr train --config-dir examples task=formulas task.length=7
"""

from fractions import Fraction
from functools import cache, reduce

import numpy as np
import torch
from handwriting import DigitReader, digit_images, operator_images
from torch import nn

import lclr_torch as lclr

SYMBOLS = "123456789+-*/"


class SymbolReader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.reader = DigitReader(len(SYMBOLS))
        for weights in self.reader.layers[-1].parameters():
            nn.init.zeros_(weights)  # a random start can settle on wrong names for the symbols

    def forward(self, batch: lclr.Batch) -> dict[str, torch.Tensor]:
        return {"symbol": self.reader(torch.stack(batch.inputs))}


class Formulas(lclr.Task):
    """x is (length, 28, 28): digits, with an operator between each two. A label is like "-3/7"."""

    def __init__(self, length: int = 7, formulas: int = 10_000, images: str = "mnist") -> None:
        self.length, self.formulas, self.images = length, formulas, images
        self.start = Fraction(0), Fraction(1), "*"
        machine = lclr.Automaton(len(SYMBOLS), self.start, self.step)
        self.space = machine.space(length)
        self.worth = cache(lambda label: machine.space(length, lambda value: value == label))

    def step(self, state: tuple, position: int, symbol: int) -> tuple | str | None:
        """A state is the sum so far, the open term and its operator; at the end, the value."""
        (total, term, operator), sign = state, SYMBOLS[symbol]
        if sign.isdigit() == position % 2:
            return None
        if sign.isdigit():
            term = term * int(sign) if operator == "*" else term / int(sign)
            return str(total + term) if position == self.length - 1 else (total, term, None)
        return (total, term, sign) if sign in "*/" else (total + term, Fraction(f"{sign}1"), "*")

    def value(self, symbols: np.ndarray) -> str:
        return reduce(lambda state, at: self.step(state, *at), enumerate(symbols), self.start)

    def build_scorer(self) -> nn.Module:
        return SymbolReader()

    def check(self, x: np.ndarray) -> None:
        if np.shape(x) != (wanted := (self.length, 28, 28)):
            raise lclr.LCLRError(f"expected images of the shape {wanted}, got {np.shape(x)}")

    def example(self, x: np.ndarray) -> lclr.Example:
        return lclr.Example(self.space, inputs=torch.as_tensor(x))

    def agreeing(self, x: np.ndarray, label: str) -> lclr.Space:
        return self.worth(str(label))

    def answer(self, x: np.ndarray, h: dict[str, np.ndarray]) -> str:
        return self.value(h["symbol"].argmax(axis=1))

    def data(self) -> dict[str, list[tuple[np.ndarray, str]]]:
        """Each split has its own digits, and its own drawings of the operators."""
        rng, data = np.random.default_rng(0), {}
        for split, (images, digits) in digit_images(self.images).items():
            pools = [images[digits == digit] for digit in range(1, 10)]
            pools += [operator_images(sign, len(pools[0]), rng) for sign in SYMBOLS[9:]]
            shape = self.formulas // (1 if split == "train" else 5), self.length
            is_operator = np.arange(self.length) % 2
            data[split] = [
                (np.stack([rng.choice(pools[symbol]) for symbol in row]), self.value(row))
                for row in rng.integers(9 * is_operator, 9 + 4 * is_operator, shape)
            ]
        return data
