"""`resume=RUN`: the overrides that a run was started with, kept in its folder and taken back."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override

from lclr_torch.app import contents
from lclr_torch.app.composition import is_sweep, quoted
from lclr_torch.app.contents import OVERRIDES, PENDING
from lclr_torch.app.keys import key_of
from lclr_torch.app.trust import is_trusted
from lclr_torch.errors import LCLRError
from lclr_torch.runs.migrations.unfinished import migrated_override
from lclr_torch.support import torchrun

AUTO = "auto"
_FOR_ONE_START = re.compile(r"resume|overwrite|hydra\b.*")


def lasting(overrides: Sequence[str]) -> list[str]:
    """Those that a job's folder keeps."""
    return [line for line in overrides if not _FOR_ONE_START.fullmatch(key_of(line))]


@contextmanager
def remembering(overrides: Sequence[str]) -> Iterator[list[str]]:
    """Turn `resume=RUN` into the overrides of RUN, its folder, and `resume=auto`.

    Under `torchrun` only rank 0 reads the folder, since the others may not share its disk.
    """
    given = {key_of(override): override.partition("=")[2] for override in overrides}
    if given.get("resume", AUTO) in (AUTO, "null"):
        yield list(overrides)
    elif not torchrun.is_launched():
        yield _with_remembered(overrides, given)
    else:
        from lclr_torch.learning.distributed import process_group  # late: it imports torch

        with process_group() as group:
            yield group.on_rank_zero(lambda: _with_remembered(overrides, given))


def _with_remembered(overrides: Sequence[str], given: dict[str, str]) -> list[str]:
    folder = Path(given["resume"]).expanduser()
    place = "hydra.sweep.dir" if is_sweep(overrides) else "hydra.run.dir"
    if Path(given.get(place, folder)) != folder:
        raise LCLRError(f"a run goes on in its own folder, so leave {place} out")
    typed = [line for line in overrides if key_of(line) not in (place, "resume")]
    typed += [f"{place}={quoted(str(folder))}", f"resume={AUTO}"]
    if is_sweep(overrides):
        if not folder.is_dir():
            raise LCLRError(f"there is no sweep to resume in {folder}")
        return typed
    is_new = place in given and not (folder / OVERRIDES).exists()
    recalled = [] if is_new else _recalled(folder, given)
    return [*recalled, *typed, "hydra.mode=RUN"]


def _recalled(folder: Path, given: dict[str, str]) -> list[str]:
    if (folder / contents.SWEEP_CONFIG).exists():
        raise LCLRError(f"{folder} is a sweep; repeat its command, with -m and resume={folder}")
    file = folder / (PENDING if contents.is_being_replaced(folder) else OVERRIDES)
    if not file.exists():
        raise LCLRError(f"there is no run to resume in {folder}")
    contents.refuse_other_files(folder)
    saved = [migrated_override(line) for line in contents.read(file) if key_of(line) not in given]
    parsed = zip(saved, OverridesParser.create().parse_overrides(saved), strict=True)
    if untrusted := [line for line, override in parsed if not _is_trusted(override)]:
        raise LCLRError(
            f"{folder} was started with overrides that can name code, and none is run unasked. "
            f"If you trust them, add them again: {shlex.join(untrusted)}"
        )
    return saved


def _is_trusted(override: Override) -> bool:
    key = override.get_key_element().lstrip("+~")
    return not _FOR_ONE_START.fullmatch(key) and is_trusted(key, override.value())
