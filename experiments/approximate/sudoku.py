"""python -m experiments.approximate.sudoku [METHOD ...]

Visual Sudoku, 9 × 9. The clues are images from MNIST, and only the blank cells' digits are given as
labels. A network learns to read the clues from those.
"""

import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cvxpy as cp
import numpy as np
import torch
from torch import Tensor

import lclr_torch as lclr
from experiments.approximate.selection import report

sys.path.append(str(Path(__file__).parents[2] / "examples"))

from handwriting import DigitReader, digit_images

BOARDS, TEST_BOARDS, BATCH, CLUES = 300, 50, 2, 36
CELLS = np.arange(81).reshape(9, 9)
HOUSES = np.array([*CELLS, *CELLS.T, *CELLS.reshape(3, 3, 3, 3).swapaxes(1, 2).reshape(9, 9)])
IN_HOUSE = np.eye(81)[HOUSES].sum(axis=1)
PEERS = torch.tensor(IN_HOUSE.T @ IN_HOUSE > 0).float()
RATES = 0.001, 0.003, 0.01

_cell = cp.Variable((81, 9), boolean=True, name="cell")
SPACE = lclr.Space.from_cvxpy([_cell], [cp.sum(_cell, axis=1) == 1, IN_HOUSE @ _cell == 1])
LAYER = lclr.ILPLayer()


class Boards(NamedTuple):
    solution: Tensor  # (boards, 81, 9), one-hot
    is_clue: Tensor  # (boards, 81)
    images: Tensor  # (boards, clues, 28, 28)


def draw_boards(count: int, images: np.ndarray, digits: np.ndarray) -> Boards:
    """Each solution is one pattern with its digits, bands, stacks, rows and columns shuffled."""
    rng, of_digit = np.random.default_rng(0), [np.flatnonzero(digits == d) for d in range(1, 10)]

    def lines() -> np.ndarray:
        return np.concatenate([3 * band + rng.permutation(3) for band in rng.permutation(3)])

    def solution() -> np.ndarray:
        rows = lines()[:, None]
        return rng.permutation(9)[(3 * rows + rows // 3 + lines()) % 9].ravel()

    solutions = np.array([solution() for _ in range(count)])
    is_clue = rng.permuted(np.tile(np.arange(81) < CLUES, (count, 1)), axis=1)
    shown = images[[rng.choice(of_digit[d]) for d in solutions[is_clue]]].reshape(count, -1, 28, 28)
    return Boards(torch.eye(9)[solutions], torch.tensor(is_clue), torch.tensor(shown))


def scores_of(reader: DigitReader, boards: Boards) -> Tensor:
    """The log-probability of each clue's digit, and zero in the blank cells."""
    read = reader(boards.images).log_softmax(-1)
    return torch.zeros_like(boards.solution).masked_scatter(boards.is_clue[..., None], read)


def through_marginals(scores: Tensor, boards: Boards, converged: list[bool]) -> Tensor:
    p = LAYER.distribution({"cell": scores.double()}, SPACE, approximate=True)
    converged += p.converged.tolist()
    return -((p.marginals["cell"] * boards.solution).sum(-1)[~boards.is_clue] + 1e-9).log().mean()


def by_elimination(scores: Tensor, boards: Boards, converged: list[bool]) -> Tensor:
    """No inference: a clue is none of the labelled digits in its row, column or box."""
    is_taken = PEERS @ (boards.solution * ~boards.is_clue[..., None]) > 0
    return -scores.masked_fill(is_taken, -torch.inf)[boards.is_clue].logsumexp(-1).mean()


def supervised(scores: Tensor, boards: Boards, converged: list[bool]) -> Tensor:
    """With the clues' own digits, which the other methods never see."""
    return -(scores * boards.solution).sum(-1)[boards.is_clue].mean()


METHODS = {each.__name__: each for each in (supervised, by_elimination, through_marginals)}


def run(splits: dict[str, Boards], loss, rate: float) -> dict[str, float]:
    reader, converged = DigitReader(9), []
    batches = torch.randperm(BOARDS).split(BATCH)
    optimiser = torch.optim.Adam(reader.parameters(), rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, len(batches))
    for batch in batches:
        boards = Boards(*(field[batch] for field in splits["train"]))
        optimiser.zero_grad()
        loss(scores_of(reader, boards), boards, converged).backward()
        optimiser.step()
        schedule.step()

    @torch.no_grad()
    def accuracy(boards: Boards) -> float:
        digits = boards.solution[boards.is_clue].argmax(-1)
        return (reader.eval()(boards.images).argmax(-1).ravel() == digits).float().mean().item()

    figures = {split: accuracy(splits[split]) for split in ("dev", "test")}
    return figures | {"converged": np.mean(converged or 1)}


def main(*names: str) -> None:
    counts = {"train": BOARDS, "dev": TEST_BOARDS, "test": 2 * TEST_BOARDS}
    splits = {split: draw_boards(counts[split], *data) for split, data in digit_images().items()}
    for name in names or METHODS:
        report(name, partial(run, splits, METHODS[name]), RATES)


if __name__ == "__main__":
    main(*sys.argv[1:])
