"""python -m experiments.approximate.ontology FOLDER [METHOD ...]

Gene Ontology from gene expression. FOLDER has eisen_GO.{train,valid,test}.arff.gz.
"""

import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from sklearn.metrics import average_precision_score
from torch import Tensor, nn

import lclr_torch as lclr
from examples.hierarchy_data import Hierarchy, read_arff
from experiments.approximate.selection import report

BATCH, HIDDEN, RATES = 16, 256, (0.003, 0.01)
ROOTS = 3  # every gene has these labels, and the published figures leave them out
LAYER = lclr.ILPLayer()


class Method(NamedTuple):
    graph: str | None  # "whole", "tree" for one parent a label, or None for sigmoids
    is_conditional: bool = False  # whether an output is the log-odds of a label given its parents
    epochs: int = 2


METHODS = {
    "sigmoids": Method(None),
    "longer_sigmoids": Method(None, epochs=8),
    "tree": Method("tree"),
    "conditional_tree": Method("tree", is_conditional=True),
    "whole": Method("whole"),
    "conditional_whole": Method("whole", is_conditional=True),
}


class Data:
    """Missing features get the mean, and all are standardised."""

    def __init__(self, folder: Path) -> None:
        read = {s: read_arff(folder / f"eisen_GO.{s}.arff.gz") for s in ("train", "valid", "test")}
        whole, features, labels = read["train"]
        mean, deviation = np.nanmean(features, axis=0), np.nanstd(features, axis=0)
        self.splits = {
            split: (
                torch.tensor(np.nan_to_num((x - mean) / deviation)).float(),
                torch.tensor(y).float(),
            )
            for split, (_, x, y) in read.items()
        }
        # The tree keeps each label's rarest parent.
        order = np.argsort(labels.sum(axis=0)[whole.parents], kind="stable")
        kept = order[np.unique(whole.children[order], return_index=True)[1]]
        tree = Hierarchy(whole.labels, whole.children[kept], whole.parents[kept])
        self.graphs = {"whole": whole, "tree": tree}


class Classifier(nn.Module):
    """Its bias starts at the log-odds in the training data: given the parents, if conditional."""

    def __init__(self, data: Data, method: Method) -> None:
        super().__init__()
        (x, y), graph = data.splits["train"], data.graphs[method.graph or "whole"]
        self.data, self.method, self.space, self.converged = data, method, graph.space(), []
        self.implying, self.implied = torch.tensor(graph.children), torch.tensor(graph.parents)
        self.layers = nn.Sequential(
            nn.Linear(x.shape[1], HIDDEN), nn.ReLU(), nn.Dropout(0.5), nn.Linear(HIDDEN, y.shape[1])
        )
        missing_parents = torch.zeros_like(y)
        if method.is_conditional:
            missing_parents.index_add_(1, self.implying, 1 - y[:, self.implied])
        self.layers[-1].bias.data = ((y.sum(0) + 0.1) / ((missing_parents == 0).sum(0) + 1)).logit()

    def scores(self, x: Tensor) -> Tensor:
        outputs, children = self.layers(x), self.implying
        if not self.method.is_conditional:
            return outputs
        # A parent pays for the choices that it opens. In a tree, that is just right.
        shares = nn.functional.softplus(outputs[:, children]) / children.bincount()[children]
        return outputs.index_add(1, self.implied, -shares)

    def distribution(self, scores: Tensor):
        p = LAYER.distribution({"x": scores.double()}, self.space, approximate=True)
        self.converged += p.converged.tolist()
        return p

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        """The log loss, whose gradient in the scores is the marginals less the labels."""
        scores = self.scores(x)
        if self.method.graph is None:
            return nn.functional.binary_cross_entropy_with_logits(scores, y, reduction="sum")
        return self.distribution(scores).log_partition.sum() - (scores * y).sum()

    @torch.no_grad()
    def precision(self, split: str) -> float:
        """The area under the precision-recall curve, over all pairs of a gene and a label."""
        x, y = self.data.splits[split]
        scores = self.eval().scores(x)
        if self.method.graph is not None:
            scores = self.distribution(scores).marginals["x"]
        return average_precision_score(y[:, ROOTS:].ravel(), scores[:, ROOTS:].ravel())


def run(data: Data, method: Method, rate: float) -> dict[str, float]:
    model, (x, y) = Classifier(data, method), data.splits["train"]
    batches = [batch for _ in range(method.epochs) for batch in torch.randperm(len(x)).split(BATCH)]
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, len(batches))
    for batch in batches:
        optimiser.zero_grad()
        (model.loss(x[batch], y[batch]) / len(batch)).backward()
        optimiser.step()
        schedule.step()
    figures = {"dev": model.precision("valid"), "test": model.precision("test")}
    return figures | {"converged": np.mean(model.converged or 1)}


def diagnose(data: Data) -> None:
    """Can any scores have the labels' frequencies as their beliefs?

    Bethe's entropy gives the only scores for which those are a fixed point. It is a local maximum
    of the estimate of log Z only if that entropy is concave there.
    """
    (_, y), (_, test) = data.splits["train"], data.splits["test"]
    alone = average_precision_score(
        test[:, ROOTS:].ravel(), y.mean(0).expand_as(test)[:, ROOTS:].ravel()
    )
    print(f"the frequencies alone: test {100 * alone:.1f}")
    whole, depth = data.graphs["whole"], np.ones(y.shape[1])
    while (depth[whole.children] <= depth[whole.parents]).any():
        np.maximum.at(depth, whole.children, depth[whole.parents] + 1)
    mean = (y.sum(0).double().numpy() + 1 / (1 + depth)) / (len(y) + 1)  # strictly inside the space
    for name, graph in data.graphs.items():
        of_labels = sparse.eye_array(len(mean), format="csr")
        of_child, of_parent = of_labels[graph.children], of_labels[graph.parents]
        surplus = (of_child + of_parent).sum(axis=0) - 1
        # The entropy is Σ weight · −q log q, over these probabilities q = matrix @ mean + offset.
        matrix = sparse.vstack([of_child, of_parent - of_child, -of_parent, of_labels, -of_labels])
        weight = np.concatenate([np.ones(3 * len(graph.children)), -surplus, -surplus])
        q = matrix @ mean + (matrix.sum(axis=1) < 0)
        scores = matrix.T @ (weight * np.log(q))
        curvature = (matrix.T @ sparse.diags_array(weight / q) @ matrix).toarray()
        p = LAYER.distribution(torch.tensor(scores), graph.space(), approximate=True)
        beliefs = p.marginals["x"][0].numpy()
        print(
            f"{name}: not concave in {(np.linalg.eigvalsh(curvature) < 0).sum()} directions; "
            f"{beliefs.sum():.1f} labels a gene for {mean.sum():.1f}, largest error "
            f"{abs(beliefs - mean).max():.3f}, converged {p.converged.item()}"
        )


def main(folder: str, *names: str) -> None:
    data = Data(Path(folder))
    if not names:
        diagnose(data)
    for name in names or METHODS:
        report(name, partial(run, data, METHODS[name]), RATES)


if __name__ == "__main__":
    main(*sys.argv[1:])
