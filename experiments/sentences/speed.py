"""What one MSRP epoch costs, with no rule and with each that ships.

python -m experiments.sentences.speed
"""

import resource
from collections.abc import Callable
from time import perf_counter
from uuid import uuid4

import numpy as np
import torch

import lclr_torch as lclr
from lclr_torch.learning.learners.two_stage import TwoStageLearner
from lclr_torch.learning.losses.hinge_loss import Hinge
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.learning.models.two_stage import TwoStageSpec
from lclr_torch.learning.models.weights import zero_scorer
from lclr_torch.learning.problem import TrainingProblem
from lclr_torch.pairs.corpora.sentences import msrp
from lclr_torch.pairs.sentences.paraphrase import Paraphrase
from lclr_torch.pairs.sentences.rules import SHIPPED
from lclr_torch.resources.cache import Cache, cache_folder

C = 3
RULES = [None, *SHIPPED, {"rule": "roots_match", "penalty": "learned"}]


def seconds_of(work: Callable[[], object]) -> float:
    began = perf_counter()
    work()
    return perf_counter() - began


def epoch(model: lclr.LCLR, data: Minibatches) -> None:
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for batch in data:
        optimizer.zero_grad()
        losses = lclr.losses.hinge(model(batch).value, batch.label)
        lclr.objective(model, losses, C=C, n_examples=data.n_examples).backward()
        optimizer.step()


def measure(rule: object) -> None:
    corpus, rng = msrp(), np.random.default_rng(0)
    rows = [*corpus.train, *corpus.dev]
    task = Paraphrase(constraints=[rule] if rule else [], on_infeasible="negative")
    task.check_rows(rows)
    task.prepare(rows, rng)
    task._constraints._cache = Cache(cold := f"rows{uuid4().hex}", "")
    parsed = task._parsed([row.x for row in rows])
    compiling, cached = (seconds_of(lambda: task._spaces(parsed)) for _ in range(2))
    kept = [row for row, ok in zip(rows, task.feasible([r.x for r in rows]), strict=True) if ok]

    data = Minibatches(kept, task.encode, batch_size=64, rng=rng)
    encoding = seconds_of(lambda: list(data))
    spec, learner = TwoStageSpec(), TwoStageLearner(C=C)
    start = spec.build(task, lclr.ILPLayer())
    learner.start(TrainingProblem(start, spec, data, Hinge(), C, rng))
    learner.step(0)
    cells = [len(kept), f"{compiling:.1f}", f"{cached:.1f}", f"{encoding:.1f}"]
    epoch(lclr.LCLR(zero_scorer(task), lclr.ILPLayer()), data)  # loads the optimizer and kernels
    for workers in (1, 2):
        model = lclr.LCLR(zero_scorer(task), lclr.ILPLayer(workers=workers))
        model.scorer.load_state_dict(start.scorer.state_dict())
        cells.append(f"{seconds_of(lambda model=model: epoch(model, data)):.1f}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    solves = {route: count for route, count in model.layer.solves.items() if count}
    print(f"| {rule} | {' | '.join(map(str, cells))} | {peak:.1f} | {solves} |", flush=True)
    for file in cache_folder().glob(f"{cold}*"):
        file.unlink()


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(
        "| rule | pairs | compile, s | cached | features | epoch | 2 workers | peak GB | solves |"
    )
    for each in RULES:
        measure(each)
