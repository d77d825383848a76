"""One row of the table of segments in docs/results/names.md, over three seeds.

python -m experiments.transliteration.segments LANGUAGE [OVERRIDE ...]
"""

import sys

from experiments.jobs import run_of, spread
from lclr_torch.pairs.corpora.wikidata import wikidata

FIRST_LINES = {"train": 2000, "dev": 300, "test": 1000}


def main(language, *overrides):
    corpus = wikidata(language)
    data = {name: [row.x for row in getattr(corpus, name)[:n]] for name, n in FIRST_LINES.items()}
    runs = [run_of([*overrides, f"seed={seed}"], data) for seed in range(3)]
    cells = [
        spread([run.metrics[own]["accuracy"] for run in runs]) for own in ("two_stage", "test")
    ]
    longest = list(runs[0].task.state()["longest"])
    print(f"| {' '.join([language, *overrides])} | {longest} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
