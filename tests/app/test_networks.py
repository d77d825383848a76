import shutil

import numpy as np
import pytest
import torch

import lclr_torch as lclr
from lclr_torch.app.cli import main
from lclr_torch.pairs.networks.encoder import word_vectors
from tests.samples import GPU, sentence_rows, write_pairs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
ROWS = sentence_rows(60)
PAIRS = [row[:2] for row in ROWS[:5]]


@pytest.fixture
def train(encoder):
    def trained(*overrides, data=ROWS):
        shared = ["task=paraphrase", "task.graph=chain", "model=transformer", "trainer.epochs=1"]
        return lclr.train([*shared, f"model.encoder={encoder}", *overrides], data=data)

    return trained


def scores(run, pairs=PAIRS):
    return [record["score"] for record in run.predict(pairs)]


@pytest.mark.parametrize(
    "overrides",
    [
        "model.joint=true",
        "model.joint=false",
        "task.edges=false",
        "task=rte",
        "precision=bfloat16",
        "task.constraints=[{rule:max_deletions,most:1,penalty:learned}]",
        "model=classifier",
        "model=classifier model.pooling=first",
        pytest.param("device=cuda", marks=GPU),
        pytest.param("device=cuda precision=bfloat16", marks=GPU),
    ],
)
def test_a_network_reloads_from_its_own_folder_and_explains_its_score(train, encoder, overrides):
    copy = shutil.copytree(encoder, "encoder")
    run = train(*overrides.split(), f"model.encoder={copy}")
    shutil.rmtree(copy)
    loaded = lclr.load(run.folder.rename("moved"))
    rounding = 0.1 if "bfloat16" in overrides else 1e-4
    assert scores(loaded) == pytest.approx(scores(run), abs=rounding)
    explanation = loaded.explain(*PAIRS[0])
    assert explanation.table.to_numpy().sum() == pytest.approx(scores(loaded)[0], abs=1e-4)
    assert "f(x)" in explanation._repr_html_()


def test_only_the_bias_is_outside_the_alignment(train):
    run = train("model.anchor=0")
    batch = run.task.encode(PAIRS)
    parts, bias = run.model.scorer(batch)
    best = run.model(batch)
    sums = torch.stack(
        [each.sum() for each in (parts * best.flat).split(best.offsets.diff().tolist())]
    )
    assert len(bias.unique()) == 1
    assert torch.allclose(best.value, (sums / batch.size + bias).float(), atol=1e-5)


@pytest.mark.parametrize("joint", ["true", "false"])
def test_a_score_depends_neither_on_the_order_of_the_sides_nor_on_the_batch(train, joint):
    run = train(f"model.joint={joint}")
    assert scores(run, [(b, a) for a, b in PAIRS]) == pytest.approx(scores(run), abs=1e-4)
    assert scores(run, [PAIRS[0], ("Oslo", "in Lima " * 9)])[0] == pytest.approx(
        scores(run)[0], abs=1e-4
    )


def test_a_word_is_the_mean_of_its_pieces(train):
    run = train("model.joint=false")
    encoder, batch = run.model.scorer.encoder, run.task.encode([("Annas met", "Oslo")])
    inputs = encoder.tokenizer("Annas met", return_tensors="pt")
    _, anna, s, met, _ = encoder.transformer(**inputs).last_hidden_state[0]
    a, _ = word_vectors(encoder(batch), batch.inputs)
    assert torch.allclose(a, torch.stack([(anna + s) / 2, met]), atol=1e-5)


def test_a_frozen_encoder_stays_as_it_is(train):
    def weights(*overrides):
        scorer = train(*overrides).model.scorer
        return torch.cat([w.ravel() for w in scorer.encoder.parameters()]), scorer.nodes.scale

    (first, one), (second, other) = (weights("model.frozen=true", f"seed={k}") for k in (0, 1))
    assert torch.equal(first, second)
    assert one != other
    assert not torch.equal(first, weights()[0])


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_pair_too_long_for_the_encoder_is_refused_before_training(train, split, scratch):
    data = {"train": ROWS * 3, "dev": ROWS, "test": ROWS * 3}
    data[split] = [*data[split][:179], ("met " * 40, "saw " * 40, True)]
    with pytest.raises(lclr.LCLRError, match=r"line 180.*83 word pieces"):
        train("checkpoint_seconds=0", data=data)
    assert not list(scratch.rglob("checkpoint*"))


def test_a_pair_too_long_for_the_encoder_is_refused_before_any_output(train, scratch, capsys):
    folder, long = train().folder, ("met " * 40, "saw " * 40)
    path = write_pairs(scratch / "pairs.tsv", [*PAIRS * 60, long])
    capsys.readouterr()
    assert main(["predict", str(folder), str(path)]) == 1
    captured = capsys.readouterr()
    assert not captured.out
    assert "line 301" in captured.err


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("trainer=alternating", "trainer=subgradient"),
        ("model=classifier task.constraints=[roots_match]", "aligns nothing"),
        ("model=classifier model.pooling=max", "first or mean"),
        ("precision=int4", "float32 or bfloat16"),
        ("device=abacus", "device=abacus"),
    ],
)
def test_a_mistake_is_named(train, overrides, message):
    with pytest.raises(lclr.LCLRError, match=message):
        train(*overrides.split())


@pytest.mark.resources
def test_minilm_learns_a_rule_that_its_cosines_do_not_know():
    rows = [(a, b, "Oslo" in b or "Lima" in b) for a, b, _ in sentence_rows(100)]
    run = lclr.train(["task=paraphrase", "task.graph=chain", "model=transformer"], data=rows)
    assert run.metrics["test"]["accuracy"] > 0.8
    assert np.diff(run.metrics["objective"]).max() < 0
