"""Which parsers and encoders a saved run may use without asking."""

from importlib.metadata import entry_points
from pathlib import Path

from lclr_torch.errors import LCLRError
from lclr_torch.support.trust import is_allowed

_DEFAULT_RESOURCES = {
    "auto",
    "en_core_web_sm",
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-bert/bert-base-multilingual-cased",
}


def check_resource(key: str, name: str | None) -> None:
    """Refuse a saved run's parser or encoder, unless it is trusted or the caller allows it."""
    if name is not None and not (is_allowed(name) or is_at_hand(key, name)):
        raise LCLRError(
            f"this run was trained with {key}={name}, which is not installed, and is never "
            f"downloaded or run unasked. If you trust it, add --allow {name}; in Python, "
            f"lclr.load(path, allow=[{name!r}])"
        )


def is_at_hand(key: str, name: str) -> bool:
    """An encoder's folder is only data, but a spaCy pipeline's names what to import and call."""
    if key == "task.wordnet":  # its files are only data, and the one download is NLTK's
        return True
    is_folder = Path(name).expanduser().is_dir()
    if key == "task.parser":
        installed = entry_points(group="spacy_models").names
        return not is_folder and name in _DEFAULT_RESOURCES | installed
    return "${" not in name and (is_folder or name in _DEFAULT_RESOURCES or _is_downloaded(name))


def _is_downloaded(encoder: str) -> bool:
    try:
        from huggingface_hub import try_to_load_from_cache

        return isinstance(try_to_load_from_cache(encoder, "config.json"), str)
    except (ImportError, ValueError):  # no extra `text`, or no name that the hub could have
        return False
