"""Visual Sudoku: is this 4 × 4 board of handwritten digits a solution? No digit is labelled.

A board scores the log-probability of its likeliest reading that obeys the rules.

lclr train --config-dir examples task=sudoku
"""

import cvxpy as cp
import numpy as np
import torch
from handwriting import DigitReader, digit_images
from torch import nn

import lclr_torch as lclr

CELLS = np.arange(16).reshape(4, 4)
GROUPS = np.array([*CELLS, *CELLS.T, *CELLS.reshape(2, 2, 2, 2).swapaxes(1, 2).reshape(4, 4)])


class BoardReader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.reader, self.bias = DigitReader(4), nn.Parameter(torch.tensor(3.0))

    def forward(self, batch: lclr.Batch) -> tuple[dict[str, torch.Tensor], torch.Tensor]:
        return {"cell": self.reader(torch.stack(batch.inputs)).log_softmax(-1)}, self.bias


class Sudoku(lclr.Task):
    """x is (16, 28, 28): the images of the cells, row by row."""

    def __init__(self, boards: int = 2000, images: str = "mnist") -> None:
        self.boards, self.images = boards, images
        cell = cp.Variable((16, 4), boolean=True, name="cell")
        once_each = [cp.sum(cell[group], axis=0) == 1 for group in GROUPS]
        self.space = lclr.Space.from_cvxpy([cell], [cp.sum(cell, axis=1) == 1, *once_each])

    def build_scorer(self) -> nn.Module:
        return BoardReader()

    def check(self, x: np.ndarray) -> None:
        if np.shape(x) != (16, 28, 28):
            raise lclr.LCLRError(f"expected images of the shape (16, 28, 28), got {np.shape(x)}")

    def example(self, x: np.ndarray) -> lclr.Example:
        return lclr.Example(self.space, inputs=torch.as_tensor(x))

    def data(self) -> dict[str, list[tuple[np.ndarray, bool]]]:
        """Every other board is spoilt. No two splits share an image."""
        rng, data = np.random.default_rng(0), {}
        counts = {"train": self.boards, "dev": self.boards // 4, "test": self.boards}
        for split, (images, digits) in digit_images(self.images).items():
            of_digit = [np.flatnonzero(digits == digit) for digit in (1, 2, 3, 4)]
            scores = torch.tensor(
                rng.random((counts[split], 16, 4))
            )  # so any solution is as likely
            solutions = lclr.ILPLayer()({"cell": scores}, self.space).h["cell"].argmax(-1).numpy()
            boards = [spoilt(board, rng) if k % 2 else board for k, board in enumerate(solutions)]
            data[split] = [
                (images[[rng.choice(of_digit[value]) for value in board]], is_solved(board))
                for board in boards
            ]
        return data


def is_solved(board: np.ndarray) -> bool:
    return bool((np.sort(board[GROUPS]) == np.arange(4)).all())


def spoilt(solution: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With one or two cells changed, or two swapped."""
    board = solution
    while is_solved(board):
        board, cells = solution.copy(), rng.choice(16, rng.integers(1, 3), replace=False)
        changed = (board[cells] + rng.integers(1, 4, len(cells))) % 4
        board[cells] = board[cells[::-1]] if len(cells) == 2 and rng.random() < 0.5 else changed
    return board
