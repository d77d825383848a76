"""The ILP layer's share of a fine-tuning step, on MSRP.

python -m experiments.fine_tuning_step RUN
"""

import sys
from time import perf_counter

import numpy as np
import torch

import lclr_torch as lclr
from lclr_torch.learning.minibatches import Minibatches
from lclr_torch.pairs.corpora.sentences import msrp

STEPS = 15


def main(folder: str) -> None:
    run = lclr.load(folder)
    data = Minibatches(msrp().train, run.task.encode, batch_size=16, rng=np.random.default_rng(0))
    batches, model, marks = [data[k] for k in range(STEPS)], run.model.train(), []
    optimizer = torch.optim.Adam(model.parameters(), 1e-5, fused=True)
    model(batches[0])  # compiles
    for register in (model.layer.register_forward_pre_hook, model.layer.register_forward_hook):
        register(lambda *_: marks.append(perf_counter()))
    for precision in (torch.float32, torch.bfloat16):
        model.scorer.encoder.precision, began = precision, perf_counter()
        marks.clear()
        for batch in batches:
            optimizer.zero_grad()
            lclr.losses.logistic(model(batch).value, batch.label).mean().backward()
            optimizer.step()
        total, layer = perf_counter() - began, sum(marks[1::2]) - sum(marks[::2])
        print(f"{precision}: {total / STEPS:.2f} s a step, {layer / total:.1%} in the layer")


if __name__ == "__main__":
    main(sys.argv[1])
