"""Hydra's overrides and errors, made plain."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from lclr_torch.app.keys import key_of, unknown_key, with_other_options_keys
from lclr_torch.app.trust import FILE_KEYS, RESOURCE_KEYS
from lclr_torch.errors import LCLRError

_PATH_KEYS = (*FILE_KEYS, *RESOURCE_KEYS, "task.wordnet", "hydra.run.dir", "hydra.sweep.dir")
# A text in quotes, or one without, up to the next mark that gives a value its structure.
_ELEMENT = re.compile(r"""'[^']*'|"[^"]*"|[^\s,:\[\]{}]([^,:\[\]{}]*[^\s,:\[\]{}])?""")
_ONLY_SHOWS = re.compile(r"-[chi]|--(cfg|help|hydra-help|info)(=.*)?")


def for_hydra(arguments: Sequence[str], *, sweep: bool) -> list[str]:
    """The overrides as Hydra needs them."""
    return with_other_options_keys([_quoted(argument, sweep) for argument in arguments])


def _quoted(argument: str, sweep: bool) -> str:
    """Take a text as the shell delivers it: Hydra's grammar has no `é`, `数` or `(` unquoted."""
    key, is_set, value = argument.partition("=")
    if not is_set or key.startswith("-") or value.startswith(("'", '"', "${")) or value == "null":
        return argument
    if key_of(key) not in _PATH_KEYS:
        return f"{key}={_ELEMENT.sub(_quoted_unless_ascii, value)}"
    if sweep and _parses(argument):
        return argument
    paths = value.split(",") if sweep else [value]
    return f"{key}=" + ",".join(map(quoted, paths))


def _quoted_unless_ascii(element: re.Match[str]) -> str:
    text = element[0]
    return text if text.isascii() or text[0] in "'\"" else quoted(text)


def quoted(path: str) -> str:
    return QuotedString(path, Quote.single).with_quotes()


def is_sweep(arguments: Sequence[str]) -> bool:
    modes = [argument for argument in arguments if key_of(argument) == "hydra.mode"]
    return bool({"-m", "--multirun"} & set(arguments)) or "".join(modes).endswith("MULTIRUN")


def sweep_folder(arguments: Sequence[str]) -> Path | None:
    """The folder that the arguments name for a sweep, unless they only ask to see the config."""
    named = [argument for argument in arguments if key_of(argument) == "hydra.sweep.dir"]
    if not named or "${" in named[-1] or any(map(_ONLY_SHOWS.fullmatch, arguments)):
        return None
    value = OverridesParser.create().parse_override(named[-1]).value()
    return Path(value) if isinstance(value, str) else None


def _parses(argument: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([argument])
    except HydraException:
        return False
    return True


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn a mistake in the config into an `LCLRError` with one message."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        if isinstance(error.__cause__, LCLRError):
            raise error.__cause__ from None
        raise LCLRError(_message(error)) from error


def _message(error: Exception) -> str:
    cause = error.__cause__
    if isinstance(cause, ConfigAttributeError | ConfigKeyError):
        # Hydra would advise adding the key with +, which only hides the mistake.
        key = str(cause.full_key)
        if key in FILE_KEYS:
            return f"there is no key {key} in this config; it needs {key.partition('.')[0]}=files"
        return str(unknown_key(key))
    if isinstance(error, OmegaConfBaseException):
        return f"{error.full_key}: {str(error).splitlines()[0]}"
    message = str(error).partition("\nConfig search path")[0].strip()
    if isinstance(cause, OmegaConfBaseException):
        message += ": " + str(cause).splitlines()[0]
    return message
