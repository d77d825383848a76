"""Wherever an encoder is loaded, it is whole, and is given no more than it can read."""

import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import lclr_torch as lclr
from lclr_torch.pairs.networks.encoder import PairEncoder
from lclr_torch.pairs.sentences.paraphrase import Paraphrase
from lclr_torch.resources.pretrained import pretrained, untrained
from lclr_torch.resources.text_encoder import TextEncoder

pytestmark = pytest.mark.slow
LOADERS = {
    "aligner": lambda folder: lclr.align([("Anna met", "Anna met")], encoder=str(folder)),
    "fine-tuning": lambda folder: pretrained(str(folder)),
    "saved run": untrained,
}
POSITIONS = 20


@pytest.fixture
def folder(encoder, tmp_path):
    return shutil.copytree(encoder, tmp_path / "encoder")


@pytest.mark.parametrize("lost", ["tokenizer*", "tokenizer.json"])
@pytest.mark.parametrize("loader", LOADERS)
def test_an_encoder_with_no_tokenizer_is_refused(loader, lost, folder):
    for path in folder.glob(lost):
        path.unlink()
    with pytest.raises(lclr.LCLRError, match="has no tokenizer"):
        LOADERS[loader](folder)


def test_an_encoder_that_is_no_name_is_refused():
    with pytest.raises(lclr.LCLRError, match="or a folder, got 3"):
        lclr.align([("Anna", "Anna")], encoder=3)


def test_a_tokenizer_with_more_pieces_than_the_encoder_is_refused(folder):
    config = transformers.AutoConfig.from_pretrained(folder, vocab_size=10)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    with pytest.raises(lclr.LCLRError, match="the encoder only 10"):
        LOADERS["aligner"](folder)


def test_only_weights_that_are_never_used_may_be_missing(folder):
    path = folder / "model.safetensors"
    save_file({key: own for key, own in load_file(path).items() if "pooler" not in key}, path)
    assert TextEncoder(str(folder)).vectors([["anna"]])[0].shape == (1, 16)
    save_file({key: own for key, own in load_file(path).items() if "query" not in key}, path)
    with pytest.raises(lclr.LCLRError, match="lacks 2 of the weights"):
        LOADERS["aligner"](folder)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(lclr.LCLRError, match="cannot load the encoder"):
        LOADERS["aligner"](folder)


@pytest.mark.parametrize(("kind", "most"), [("bert", 20), ("roberta", 19), ("mpnet", 18)])
def test_no_sequence_is_longer_than_the_encoders_positions(kind, most, folder):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "vocab_size": 99}
    config = transformers.AutoConfig.for_model(
        kind, num_hidden_layers=1, max_position_embeddings=POSITIONS, pad_token_id=0, **sizes
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
    [vectors] = TextEncoder(str(folder)).vectors([["anna"] * 70])
    assert vectors.any(axis=1).tolist() == [True] * 70

    options = {"joint": False, "symmetric": False, "frozen": True}
    encoder = PairEncoder(*pretrained(str(folder)), **options)
    task = Paraphrase(graph="chain").without_features()
    fits, too_long = (task.encode([("anna " * n, "anna")]) for n in (most - 2, most - 1))
    assert encoder(fits).lengths == [most, 3]
    with pytest.raises(lclr.LCLRError, match=f"reads at most {most}"):
        encoder(too_long)
