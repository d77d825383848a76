"""Hugging Face encoders with their tokenizers. No code that comes with one is run."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lclr_torch.errors import LCLRError
from lclr_torch.text.resource import brief, require


def pretrained(name: str, *, key: str, revision: str = "main") -> tuple[Any, Any]:
    """The tokenizer and the model with this name on the hub, or in this folder.

    Args:
        key: the config key that an error names.
    """
    # As a Path, a name on the hub would get a backslash on Windows.
    transformers, where = _library(), os.path.expanduser(name)  # noqa: PTH111
    options = {"trust_remote_code": False, "revision": revision}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            where, add_prefix_space=True, **options
        )
        model = transformers.AutoModel.from_pretrained(where, dtype="float32", **options)
    except (OSError, ValueError) as error:
        raise unavailable(name, key, error) from error
    return tokenizer, (model.get_encoder() if model.config.is_encoder_decoder else model).eval()


def untrained(folder: Path) -> tuple[Any, Any]:
    """As `pretrained`, from a folder that holds a tokenizer and a config but no weights."""
    transformers = _library()
    options = {"trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(folder, local_files_only=True, **options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, local_files_only=True, **options)
    model = transformers.AutoModel.from_config(config, dtype="float32", **options)
    return tokenizer, (model.get_encoder() if hasattr(model, "decoder") else model).eval()


def padded(inputs: Mapping[str, Sequence[list[int]]], tokenizer: Any) -> dict[str, Any]:
    """A tokenizer's output as tensors, padded on the right whether or not it has a pad token."""
    import torch

    width, tensors = max(map(len, inputs["input_ids"])), {}
    for name, rows in inputs.items():
        filler = (tokenizer.pad_token_id or 0) if name == "input_ids" else 0
        tensors[name] = torch.tensor([row + [filler] * (width - len(row)) for row in rows])
    return tensors


def unavailable(name: str, key: str, error: Exception) -> LCLRError:
    return LCLRError(
        f"cannot load the encoder {name} ({type(error).__name__}: {brief(str(error))}). "
        f"Run `hf download {name}`, or name a folder with {key}"
    )


def _library() -> Any:
    require("transformers")
    import transformers

    transformers.utils.logging.disable_progress_bar()
    logging.getLogger("transformers.modeling_utils").addFilter(_is_worth_showing)
    return transformers


def _is_worth_showing(record: logging.LogRecord) -> bool:
    """Not a report that only lists the heads from pretraining, which an encoder leaves out."""
    text = record.getMessage()
    return "LOAD REPORT" not in text or "MISSING" in text or "MISMATCH" in text
