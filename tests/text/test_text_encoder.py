"""`lclr.TextEncoder`, alone and in a task of one's own."""

import copy
import json
import pickle
import shutil

import pytest
import torch
import transformers

import lclr_torch as lclr
from tests.samples import People, people_records

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
TEXTS = ["Anna met Boris.", ["In", "Oslo,", "Carla's", "day"], "", " saw\tdays "]
ROWS = people_records(60)
JOB = ["data.fields={gold:people}", "trainer.epochs=4", "trainer.optimizer.lr=0.1"]


@pytest.mark.parametrize("frozen", [True, False])
def test_its_vectors_are_the_means_of_the_librarys(frozen, encoder):
    module = lclr.TextEncoder(encoder, frozen=frozen).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    model = transformers.AutoModel.from_pretrained(encoder)
    by_word, by_text = module(TEXTS), module.pooled(TEXTS)
    assert (by_word.shape, module.width, by_word.requires_grad) == ((4, 4, 16), 16, not frozen)
    for text, vectors, pooled in zip(TEXTS, by_word, by_text, strict=True):
        words = text.split() if isinstance(text, str) else text
        inputs = tokenizer([words], is_split_into_words=True, return_tensors="pt")
        states, owners = model(**inputs).last_hidden_state[0], inputs.word_ids()
        means = [states[[k == owner for owner in owners]].mean(dim=0) for k in range(len(words))]
        padded = torch.stack([*means, *torch.zeros(4 - len(words), 16)])
        close = {"rtol": 0, "atol": 3e-3 if frozen else 1e-5}
        torch.testing.assert_close(vectors, padded, **close)
        torch.testing.assert_close(pooled, states.mean(dim=0), **close)


def test_a_frozen_one_has_no_weights_and_is_loaded_only_for_new_texts(encoder, monkeypatch):
    first = lclr.TextEncoder(encoder)
    with torch.autocast("cpu", torch.bfloat16):
        expected = first(["phoned Lima"])
    assert first.state_dict() == {}
    assert torch.equal(pickle.loads(pickle.dumps(copy.deepcopy(first)))(["phoned Lima"]), expected)
    torch.testing.assert_close(
        lclr.TextEncoder(encoder, False).eval()(["phoned Lima"]), expected, rtol=0, atol=3e-3
    )
    monkeypatch.setattr("transformers.AutoModel.from_pretrained", None)
    assert torch.equal(lclr.TextEncoder(encoder).double()(["phoned Lima"]), expected.double())


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "a list of texts"),
        ([], "at least one"),
        ([[1, 2]], "list of words"),
        ([3], "3"),
    ],
)
def test_what_is_no_list_of_texts_is_refused(texts, message, encoder):
    with pytest.raises(lclr.LCLRError, match=message):
        lclr.TextEncoder(encoder)(texts)


def test_a_frozen_one_is_saved_by_name_and_never_fetched_unasked(encoder, scratch, caplog):
    shutil.copytree(encoder, "tiny")
    run = lclr.train(JOB, task=People("tiny"), data=ROWS)
    assert run.metrics["test"]["structure_f1"] > 0.9
    assert (run.folder / "model.safetensors").stat().st_size < 1000
    assert lclr.load(run.folder, allow=[People]).predict(ROWS) == run.predict(ROWS)
    (scratch / "tiny/notes.txt").write_text("another version")
    lclr.load(run.folder, allow=[People])
    assert "its scores may differ" in caplog.text
    manifest = json.loads((run.folder / "model.json").read_text())
    manifest["task"]["arguments"] = [["someone/else"], {}]
    (run.folder / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(lclr.LCLRError, match="--allow someone/else"):
        lclr.load(run.folder, allow=[People])


def test_a_tuned_one_keeps_its_own_rate_and_is_saved_whole(encoder):
    shutil.copytree(encoder, "tiny")
    run = lclr.train(
        [JOB[0], JOB[2], "trainer.epochs=1"], task=People("tiny", frozen=False), data=ROWS
    )
    tuned, before = run.model.scorer.encoder, lclr.TextEncoder("tiny", frozen=False)
    pairs = zip(tuned.parameters(), before.parameters(), strict=True)
    moved = max((a - b).abs().max() for a, b in pairs)
    assert tuned.lr < moved < 30 * tuned.lr  # in about 20 steps, beside a head at 80 times the rate
    shutil.rmtree("tiny")
    assert lclr.load(run.folder, allow=[People]).predict(ROWS) == run.predict(ROWS)
