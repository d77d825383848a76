"""`resume=RUN`: the overrides that a run was started with, kept in its folder and taken back."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override

from lclr_torch import torchrun
from lclr_torch.app.keys import key_of
from lclr_torch.app.overrides import is_sweep, quoted
from lclr_torch.errors import LCLRError
from lclr_torch.files import write_json

AUTO = "auto"
_FILE = "overrides.json"
_FOR_ONE_START = re.compile(r"resume|overwrite|hydra\b.*")
_PLAIN_KEY = re.compile(r"(?!.*(_target_|parser|constraints))[\w.]+|trainer/(optimizer|schedule)")
_GROUP_OPTION = re.compile(r"[\w+-]*(\.[0-9e+-]+)?")


def remember(folder: Path, overrides: Sequence[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / _FILE, [o for o in overrides if not _FOR_ONE_START.fullmatch(key_of(o))])


def is_remembered(folder: Path) -> bool:
    return (folder / _FILE).exists()


@contextmanager
def remembering(arguments: Sequence[str]) -> Iterator[list[str]]:
    """Turn `resume=RUN` into the overrides of RUN, its folder, and `resume=auto`.

    Under `torchrun` only rank 0 reads the folder, since the others may not share its disk.
    """
    given = {key_of(argument): argument.partition("=")[2] for argument in arguments}
    if given.get("resume", AUTO) in (AUTO, "null"):
        yield list(arguments)
    elif not torchrun.is_launched():
        yield _with_remembered(arguments, given)
    else:
        from lclr_torch.training.distributed import process_group  # late: it imports torch

        with process_group() as group:
            yield group.on_rank_zero(lambda: _with_remembered(arguments, given))


def _with_remembered(arguments: Sequence[str], given: dict[str, str]) -> list[str]:
    folder = Path(given["resume"]).expanduser()
    place = "hydra.sweep.dir" if is_sweep(arguments) else "hydra.run.dir"
    if Path(given.get(place, folder)) != folder:
        raise LCLRError(f"a run goes on in its own folder, so leave {place} out")
    added = [f"{place}={quoted(str(folder))}", f"resume={AUTO}"]
    if not is_sweep(arguments):
        earlier = [] if place in given and not is_remembered(folder) else _recalled(folder, given)
        added = [*earlier, "hydra.mode=RUN", *added]
    elif not folder.is_dir():
        raise LCLRError(f"there is no sweep to resume in {folder}")
    return [
        new
        for argument in arguments
        if key_of(argument) != place
        for new in (added if key_of(argument) == "resume" else [argument])
    ]


def _recalled(folder: Path, given: dict[str, str]) -> list[str]:
    if (folder / "multirun.yaml").exists():
        raise LCLRError(f"{folder} is a sweep; repeat its command, with -m and resume={folder}")
    if not is_remembered(folder):
        raise LCLRError(f"there is no run to resume in {folder}")
    try:
        saved = [
            line for line in json.loads((folder / _FILE).read_bytes()) if key_of(line) not in given
        ]
    except (ValueError, TypeError, AttributeError) as error:
        raise LCLRError(f"{folder / _FILE} is damaged: {error}") from error
    parsed = OverridesParser.create().parse_overrides(saved)
    if active := [line for line, each in zip(saved, parsed, strict=True) if not _is_inert(each)]:
        raise LCLRError(
            f"{folder} was started with overrides that can name code, and none is run unasked. "
            f"If you trust them, add them again: {shlex.join(active)}"
        )
    return saved


def _is_inert(override: Override) -> bool:
    key, value, line = override.key_or_group, override.value(), override.input_line or ""
    if "${" in line or override.package or _FOR_ONE_START.fullmatch(key):
        return False
    if key == "task.constraints" and isinstance(value, list):  # a rule of one's own has a dot
        return not any("." in str(r.get("rule") if isinstance(r, dict) else r) for r in value)
    nested = isinstance(value, dict | list) and "{" in line
    elsewhere = "." not in key and not _GROUP_OPTION.fullmatch(str(value))
    return bool(_PLAIN_KEY.fullmatch(key)) and not nested and not elsewhere
