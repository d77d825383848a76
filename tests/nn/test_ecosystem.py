"""Batches and the layer in Lightning, in a `DataLoader`, and on a device without float64."""

import lightning
import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils.data import DataLoader

import lclr_torch as lclr
from lclr_torch.nn import transfers
from lclr_torch.pairs.names.task import Transliteration
from lclr_torch.pairs.pair import Pair
from lclr_torch.pairs.sentences.answer_selection import AnswerSelection
from lclr_torch.pairs.sentences.entailment import Entailment
from lclr_torch.pairs.sentences.paraphrase import Paraphrase
from lclr_torch.spaces import matching
from tests.samples import GPU, NAMES, prepared, random_model, sentence_rows

pytestmark = pytest.mark.slow
RULES = [
    {"rule": "max_deletions", "most": 0, "penalty": 3.0},
    {"rule": "roots_match", "penalty": "learned"},
]


def task_and_rows(kind):
    if kind is Transliteration:
        rows = [(a, b, k % 2 == 0) for k, (a, b) in enumerate(NAMES[:8])]
        return prepared(kind(), rows), rows
    return prepared(kind(graph="chain", constraints=RULES), sentence_rows(8)), sentence_rows(8)


def examples_of(task, rows):
    examples = [task.example(Pair(a, b)) for a, b, _ in rows]
    for example, row in zip(examples, rows, strict=True):
        example.label = row[2]
    return examples


@pytest.mark.parametrize("kind", [Transliteration, Paraphrase, Entailment, AnswerSelection])
def test_collating_examples_agrees_with_encode(kind):
    task, rows = task_and_rows(kind)
    model, xs = random_model(task), [Pair(a, b) for a, b, _ in rows]
    collated, encoded = lclr.collate(list(map(task.example, xs))), task.encode(xs)
    torch.testing.assert_close(model.scorer(collated), model.scorer(encoded))
    torch.testing.assert_close(model(collated).value, model(encoded).value)
    assert list(map(repr, collated.inputs)) == list(map(repr, encoded.inputs))


class Module(lightning.LightningModule):
    def __init__(self, model):
        super().__init__()
        self.model = model.requires_grad_()

    def training_step(self, batch):
        return lclr.losses.logistic(self.model(batch).value, batch.label).mean()

    def predict_step(self, batch):
        return self.model(batch).value

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.5)


@pytest.mark.filterwarnings("ignore")  # Lightning's advice on workers and GPUs
@pytest.mark.parametrize("accelerator", ["cpu", pytest.param("cuda", marks=GPU)])
@pytest.mark.parametrize("kind", [Transliteration, Paraphrase])
@pytest.mark.parametrize(
    ("precision", "dtype"),
    [("64-true", torch.float64), ("bf16-true", torch.bfloat16), ("bf16-mixed", torch.float32)],
)
def test_lightning_trains_in_every_precision(precision, dtype, kind, accelerator):
    task, rows = task_and_rows(kind)
    loader = DataLoader(examples_of(task, rows), 4, collate_fn=lclr.collate, pin_memory=True)
    module, whole = Module(random_model(task)), lclr.collate(loader.dataset)
    before = module.training_step(whole).item()
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(
        accelerator=accelerator, devices=1, precision=precision, max_epochs=5, **quiet
    )
    trainer.fit(module, loader)
    assert module.model.scorer.u.dtype == dtype
    assert torch.cat(trainer.predict(module, loader)).shape == (8,)
    assert module.float().training_step(whole).item() < before


def dense_batch():
    features = {"match": np.ones((4, 2))}
    example = lclr.Example(matching(2, 2), features, label=1, fixed_scores=np.arange(8.0))
    return lclr.collate([example, example])


def tensors_in(batch):
    whole = [batch.size, batch.global_features, batch.label, batch.fixed_scores]
    return [*whole, *batch.features.values()]


def test_pinning_reaches_every_tensor(monkeypatch):
    pinned = []
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: pinned.append(tensor) or tensor)
    batch = torch.utils.data._utils.pin_memory.pin_memory(dense_batch())
    assert set(map(id, pinned)) == set(map(id, tensors_in(batch)))


@GPU
def test_a_loader_pins_a_batch_for_cuda():
    [batch] = DataLoader([dense_batch()], batch_size=None, pin_memory=True)
    assert all(tensor.is_pinned() for tensor in tensors_in(batch) if tensor.numel())
    assert all(tensor.is_cuda for tensor in tensors_in(batch.to("cuda", non_blocking=True)))


class AsMPS(TorchFunctionMode):
    """Fails where MPS would: at a float64 tensor on the device, or a move that casts to one."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor):
            tensors = [tensor for tensor in (result, *args) if isinstance(tensor, torch.Tensor)]
            on_device = any(not tensor.is_cpu for tensor in tensors)
            assert not (on_device and any(tensor.dtype == torch.float64 for tensor in tensors)), (
                function
            )
        return result


def test_a_batch_takes_no_float64_to_a_device_that_has_none(monkeypatch):
    monkeypatch.setattr(transfers, "_WITHOUT_FLOAT64", {"meta"})
    with AsMPS():
        assert all(tensor.is_meta for tensor in tensors_in(dense_batch().to("meta")))


@GPU
@pytest.mark.parametrize("kind", [Transliteration, Paraphrase])
def test_training_needs_no_float64_on_cuda(kind, monkeypatch):
    monkeypatch.setattr(transfers, "_WITHOUT_FLOAT64", {"cuda"})
    task, rows = task_and_rows(kind)
    module, batch = Module(random_model(task)), lclr.collate(examples_of(task, rows))
    expected = module.training_step(batch).item()
    scores = torch.ones(1, 2, 2, device="cuda", requires_grad=True)
    with AsMPS():
        loss = module.cuda().training_step(batch.to("cuda"))
        for layer in (lclr.ILPLayer(), lclr.PerturbedILP(), lclr.InterpolatedILP()):
            layer({"match": scores}, matching(2, 2)).value.sum().backward()
        loss.backward()
    assert loss.item() == pytest.approx(expected, rel=1e-4)
