"""From overrides to a config: Hydra, with its grammar and its errors made plain."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from lclr_torch.app import schema
from lclr_torch.app.keys import (
    CONFIG_MODULE,
    CONFIG_NAME,
    key_of,
    unknown_key,
    with_other_options_keys,
)
from lclr_torch.app.trust import FILE_KEYS, RESOURCE_KEYS
from lclr_torch.errors import LCLRError

CONFIG_DIR = "command-line"  # Hydra's name for the source that --config-dir adds
_PATH_KEYS = (*FILE_KEYS, *RESOURCE_KEYS, "task.wordnet", "hydra.run.dir", "hydra.sweep.dir")
# A text in quotes, or one without, up to the next mark that gives a value its structure.
_ELEMENT = re.compile(r"""'[^']*'|"[^"]*"|[^\s,:\[\]{}]([^,:\[\]{}]*[^\s,:\[\]{}])?""")


def hydra_for(config_dir: Path | None) -> Hydra:
    """One that is not Hydra's global instance, since the caller may be a Hydra app itself.

    `hydra.main` would not do: it reads `sys.argv`, and its parser fails on Python 3.14.
    """
    version.setbase("1.3")
    schema.register()
    sources = create_config_search_path(f"pkg://{CONFIG_MODULE}")
    if config_dir is not None:
        if not (folder := config_dir.resolve()).is_dir():
            raise LCLRError(f"the config dir is {config_dir}, and there is no such folder")
        sources.prepend(CONFIG_DIR, f"file://{folder}", SearchPathQuery(provider="schema"))
        import_from(str(folder))
    return Hydra(CONFIG_NAME, ConfigLoaderImpl(sources))


def import_from(folder: str) -> None:
    if folder not in sys.path:
        sys.path.append(folder)


def composed(overrides: Sequence[str], config_dir: Path | None = None) -> DictConfig:
    """The config of one job, with Hydra's own keys."""
    hydra = hydra_for(config_dir)
    return hydra.compose_config(CONFIG_NAME, list(overrides), RunMode.RUN, from_shell=False)


def for_hydra(overrides: Sequence[str]) -> list[str]:
    """The overrides as Hydra needs them."""
    sweep = is_sweep(overrides)
    return with_other_options_keys([_quoted_override(line, sweep) for line in overrides])


def is_sweep(overrides: Sequence[str]) -> bool:
    modes = [line for line in overrides if key_of(line) == "hydra.mode"]
    return bool(modes) and modes[-1].endswith("MULTIRUN")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _quoted_override(override: str, sweep: bool) -> str:
    """Take a text as the shell delivers it: Hydra's grammar has no `é`, `数` or `(` unquoted."""
    key, is_set, value = override.partition("=")
    if not is_set or value.startswith(("'", '"', "${")) or value == "null":
        return override
    if key_of(key) not in _PATH_KEYS:
        quote = partial(_quoted_element, is_name=key_of(key) == "data.columns")
        return f"{key}={_ELEMENT.sub(quote, value)}"
    if sweep and _parses(override):
        return override
    paths = value.split(",") if sweep else [value]
    return f"{key}=" + ",".join(map(quoted, paths))


def _quoted_element(element: re.Match[str], *, is_name: bool) -> str:
    """Unless it is a column's name, it may be a number or a call such as `range(3)`."""
    text = element[0]
    is_plain = text.isascii() and (text.isidentifier() or not is_name)
    return text if is_plain or text[0] in "'\"" else quoted(text)


def _parses(override: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([override])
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


def _message(error: BaseException) -> str:
    match error, error.__cause__:
        case _, ConfigAttributeError(full_key=str(key)) | ConfigKeyError(full_key=str(key)):
            # Hydra would advise adding the key with +, which only hides the mistake.
            if key in FILE_KEYS:
                return f"there is no key {key} in this config; it needs {key.split('.')[0]}=files"
            return str(unknown_key(key))
        case MissingConfigException(missing_cfg_file=str(name), options=options), _:
            choices = f"; the options are {', '.join(options)}" if options else ""
            return f"there is no config {name}{choices}"
        case OmegaConfBaseException(full_key=key), _:
            return f"{key}: {str(error).splitlines()[0]}"
        case _, OmegaConfBaseException() as cause:
            return f"{error}: {str(cause).splitlines()[0]}"
    return str(error).strip()
