"""A declared space as it would be if its variables and constraints had been numbered otherwise."""

import numpy as np

import lclr_torch as lclr
from lclr_torch.spaces.program import program_from


def shuffle(space: lclr.Space, rng: np.random.Generator) -> tuple[lclr.Space, np.ndarray]:
    """The new space, which has one block, and the old part for each of its parts."""
    rows, parts = space.program(np.zeros(space.n_parts)), rng.permutation(space.n_parts)
    columns = np.append(parts, len(parts) + rng.permutation(len(rows.lower) - len(parts)))
    order, upper = rng.permutation(len(rows.row_lower)), rows.upper.copy()
    upper[: len(parts)] *= space.mask
    program = program_from(
        rows.matrix[order][:, columns],
        rows.row_lower[order],
        rows.row_upper[order],
        lower=rows.lower[columns],
        upper=upper[columns],
        integral=rows.integral[columns],
    )
    return lclr.Space({"x": (len(parts),)}).within(program), parts
