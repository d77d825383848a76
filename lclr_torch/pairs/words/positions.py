"""Where a link lies among the strong links around it. Each function takes and gives (n, m)."""

import numpy as np


def nearness(strength: np.ndarray) -> np.ndarray:
    """How near a link is to the links of the words around a's word, from 0 to 1."""

    def closeness(length: int, reach: float) -> np.ndarray:
        places = np.arange(length)
        return np.exp(-np.abs(places[:, None] - places) / reach)

    n, m = strength.shape
    around = (closeness(n, 1.0) - np.eye(n)) @ strength
    return around @ closeness(m, 4.0) / (around.sum(axis=1, keepdims=True) + 1e-3)


def among_sure_links(sure: np.ndarray) -> dict[str, np.ndarray]:
    """Against the sure links of the nearest words before and after a's word that have one.

    The two starts count as linked, and so do the two ends.
    """
    (n, m), (linked, partners) = sure.shape, sure.nonzero()
    linked, partners = np.r_[-1, linked, n], np.r_[-1, partners, m]
    i, j = np.ogrid[:n, :m]
    before, after = np.searchsorted(linked, i) - 1, np.searchsorted(linked, i, "right")
    up, down = i - linked[before], linked[after] - i
    left, right = j - partners[before], partners[after] - j
    between = (left > 0) & (right > 0)
    return {
        "between sure links": between * 1.0,
        "share of the gap between them": between / (left + right - 1).clip(1) / (up + down - 1),
        "in step with them": (left == up) / up + (right == down) / down,
        "out of step with them": np.log1p(np.minimum(abs(left - up), abs(right - down))),
    }
