"""Chooses the weights from which `task=word_alignment` starts, on the Romanian–English dev pairs.

python -m experiments.word_alignment.tune
"""

from itertools import count

import torch

from experiments.word_alignment.corpora import DEV, aer, corpus, counts
from lclr_torch.learning.model import LCLR
from lclr_torch.learning.models.weights import heuristic_scorer
from lclr_torch.pairs.words.task import WordAlignment

LEAST_GAIN = 0.001  # of AER, for a weight to move
GRID = {
    ("match", "link"): [-k / 20 for k in range(6, 19)],
    ("match", "near its neighbours' links"): [0, 0.1, 0.2, 0.3, 0.4, 0.6],
    ("match", "distance from the diagonal"): [0, -0.2, -0.4, -0.6],
    ("match", "spelling"): [0, 0.1, 0.2, 0.4],
    ("match", "one is a mark"): [0, -0.2, -0.5],
    ("neighbour", "in order: neighbours"): [0, 0.05, 0.1, 0.2, 0.3],
    ("neighbour", "in b: adds a short free word before"): [0, 0.1, 0.2, 0.3, 0.4, 0.5],
    ("neighbour", "in b: neighbours"): [0, 0.05, 0.1, 0.2],
}


def main() -> None:
    rows, task = corpus("roen")[: DEV["roen"]], WordAlignment()
    batch = task.encode([row.x for row in rows])

    @torch.no_grad()
    def error(weights: dict[tuple[str, str], float]) -> float:
        task.heuristic = {"match": {"root of strength": 1.0}, "neighbour": {}}
        for (block, name), weight in weights.items():
            # Both languages are treated alike.
            task.heuristic[block] |= {name: weight, name.replace("in b", "in a"): weight}
        matches = LCLR(heuristic_scorer(task))(batch).h["match"]
        return aer(counts(rows, ({*map(tuple, match.nonzero().tolist())} for match in matches)))

    weights = dict.fromkeys(GRID, 0.0) | {("match", "link"): -0.5}
    least = error(weights)
    for step in count():
        print(f"step {step}: AER {100 * least:.1f}", {k[1]: w for k, w in weights.items() if w})
        # A reward for more links needs a higher threshold with it.
        moves = [
            weights | {("match", "link"): link, key: value}
            for key, values in GRID.items()
            for value in values
            for link in GRID["match", "link"]
            if abs(link - weights["match", "link"]) < 0.12
        ]
        best = min(moves, key=error)
        if error(best) > least - LEAST_GAIN:
            return
        weights, least = best, error(best)


if __name__ == "__main__":
    main()
