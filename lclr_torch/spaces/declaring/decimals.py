"""Float32 and float16 numbers, read as the decimals that they print as.

cvxpy turns every constant into float64, and so does `tolist`. So float32 is also recognised by its
values: a float64 hardly ever fits it by chance, unless it is a binary fraction such as 5/1024.
"""

import numpy as np

_PLAIN_BITS = 16  # a fraction with no more significant bits is taken to be meant in binary
_SHORT_DIGITS = 4  # unless it prints with no more digits than these
_COARSE = 1 / 4  # multiples of this, such as 2000000.25, are ordinary float64 numbers


def as_printed(values: np.ndarray, row: np.ndarray | None = None) -> np.ndarray:
    """As float64. Whole numbers stay as they are.

    Args:
        row: the row of each value of a sparse matrix. Rows may have come from different dtypes.
    """
    read = values.astype(np.float64)
    is_fraction = np.floor(read) < read
    if not is_fraction.any():
        return read
    if values.dtype not in (np.float16, np.float32):
        with np.errstate(over="ignore"):
            values = read.astype(np.float32)
        differs = values != read
        if row is None:
            is_fraction &= ~differs.any(axis=-1 if read.ndim else None, keepdims=True)
        else:
            is_fraction &= np.bincount(row, differs)[row] == 0
        if not is_fraction.any() or not _were_rounded(read[is_fraction]):
            return read
    distinct, places = np.unique(values[is_fraction], return_inverse=True)
    read[is_fraction] = distinct.astype(str).astype(np.float64)[places]
    return read


def _were_rounded(fractions: np.ndarray) -> bool:
    """Whether numbers that float32 holds exactly look like its roundings of other numbers."""
    fine = fractions[fractions % _COARSE != 0]
    if (np.ldexp(np.frexp(fine)[0], _PLAIN_BITS) % 1).any():
        return True
    return len(fine) > 0 and all(
        np.float32(f"{value:.{_SHORT_DIGITS}g}") == value for value in np.unique(fine)
    )
