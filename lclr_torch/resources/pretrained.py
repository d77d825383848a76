"""Hugging Face encoders with their tokenizers. No code that comes with one is run."""

import logging
import os
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from lclr_torch.errors import LCLRError
from lclr_torch.resources.resource import require
from lclr_torch.support.messages import brief

_LIMITS = ("max_position_embeddings", "max_encoder_position_embeddings")  # keys of a config
# A config may name kernels on the hub, which the library would download and run.
_NO_CODE = {"trust_remote_code": False, "attn_implementation": None, "experts_implementation": None}


def pretrained(name: str, *, revision: str = "main") -> tuple[Any, Any]:
    """The tokenizer and the model with this name on the hub, or in this folder."""
    # As a Path, a name on the hub would get a backslash on Windows.
    transformers, where = _library(), os.path.expanduser(name)  # noqa: PTH111
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            where, add_prefix_space=True, revision=revision, trust_remote_code=False
        )
        model, loaded = transformers.AutoModel.from_pretrained(
            where, dtype="float32", output_loading_info=True, revision=revision, **_NO_CODE
        )
    except Exception as error:  # a damaged file raises whatever its own parser does
        raise unavailable(name, error) from error
    encoder = _encoder_of(model)
    _check_weights(name, model, encoder, loaded["missing_keys"])
    _check_tokenizer(name, tokenizer, encoder)
    return tokenizer, encoder


def untrained(folder: Path) -> tuple[Any, Any]:
    """As `pretrained`, from a folder that holds a tokenizer and a config but no weights."""
    transformers = _library()
    local = {"trust_remote_code": False, "local_files_only": True}
    try:
        config = transformers.AutoConfig.from_pretrained(folder, **local)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **local)
        model = transformers.AutoModel.from_config(config, dtype="float32", **_NO_CODE)
    except Exception as error:
        raise LCLRError(f"{folder} is damaged: {brief(str(error))}") from error
    encoder = _encoder_of(model)
    _check_tokenizer(str(folder), tokenizer, encoder)
    return tokenizer, encoder


def most_pieces(tokenizer: Any, encoder: Any) -> int:
    """The longest sequence that the encoder reads. A tokenizer seldom knows that by itself."""
    limits = [tokenizer.model_max_length, *(getattr(encoder.config, k, None) for k in _LIMITS)]
    for name, table in encoder.named_modules():
        # RoBERTa and its kin number their positions from the one after the padding's.
        if name.endswith("position_embeddings") and getattr(table, "padding_idx", None) is not None:
            limits.append(len(table.weight) - table.padding_idx - 1)
    return int(min(limit for limit in limits if limit and limit > 0))  # XLNet's −1 means none


def padded(inputs: Mapping[str, Sequence[list[int]]], tokenizer: Any) -> dict[str, Any]:
    """A tokenizer's output as tensors, padded on the right whether or not it has a pad token."""
    width, tensors = max(map(len, inputs["input_ids"])), {}
    for name, rows in inputs.items():
        filler = (tokenizer.pad_token_id or 0) if name == "input_ids" else 0
        tensors[name] = torch.tensor([row + [filler] * (width - len(row)) for row in rows])
    return tensors


def unavailable(name: str, error: Exception) -> LCLRError:
    return LCLRError(
        f"cannot load the encoder {name} ({type(error).__name__}: {brief(str(error))}). "
        f"Run `hf download {name}`, or name a folder that holds it"
    )


def _encoder_of(model: Any) -> Any:
    return (model.get_encoder() if hasattr(model, "decoder") else model).eval()


def _check_weights(name: str, model: Any, encoder: Any, missing: Container[str]) -> None:
    """The library fills in missing weights at random. No pooler or decoder is ever used."""
    used = {id(weights) for key, weights in encoder.named_parameters() if "pooler" not in key}
    lacking = [key for key, w in model.named_parameters() if key in missing and id(w) in used]
    if lacking:
        raise LCLRError(
            f"the encoder {name} lacks {len(lacking)} of the weights that its config.json "
            f"describes, such as {lacking[0]}; save it again with save_pretrained"
        )


def _check_tokenizer(name: str, tokenizer: Any, encoder: Any) -> None:
    """Where its files are missing, the library makes up a tokenizer that knows no word."""
    pieces = tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()
    if not any(character.isalnum() for piece in pieces for character in piece):
        raise LCLRError(
            f"the encoder {name} has no tokenizer, so every word would be unknown. Save its "
            "tokenizer in the same folder, with save_pretrained"
        )
    if not tokenizer.is_fast:
        raise LCLRError(
            f"the tokenizer of the encoder {name} cannot tell which word a piece is from; "
            "use an encoder that has a tokenizer.json"
        )
    if len(pieces) > (size := getattr(encoder.config, "vocab_size", len(pieces))):
        raise LCLRError(
            f"the tokenizer in {name} has {len(tokenizer):,} pieces, and the encoder only "
            f"{size:,}; save the encoder's own tokenizer there"
        )


def _library() -> Any:
    require("transformers")
    import transformers

    transformers.utils.logging.disable_progress_bar()
    logging.getLogger("transformers.modeling_utils").addFilter(_is_worth_showing)
    return transformers


def _is_worth_showing(record: logging.LogRecord) -> bool:
    """Not a report of unused or missing weights, since those that matter are an error."""
    text = record.getMessage()
    return "LOAD REPORT" not in text or "MISMATCH" in text
