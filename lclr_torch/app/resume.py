"""`resume=RUN`: the overrides that a run was started with, kept in its folder and taken back."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig

from lclr_torch.app import contents
from lclr_torch.app.contents import OVERRIDES, PENDING
from lclr_torch.app.keys import key_of
from lclr_torch.app.locks import FolderLock
from lclr_torch.app.overrides import is_sweep, quoted
from lclr_torch.app.trust import is_trusted
from lclr_torch.errors import LCLRError
from lclr_torch.support import torchrun
from lclr_torch.support.files import write_json

AUTO = "auto"
_FOR_ONE_START = re.compile(r"resume|overwrite|hydra\b.*")


@contextmanager
def starting(lock: FolderLock, overrides: Sequence[str], config: DictConfig) -> Iterator[None]:
    """Take the folder, if it exists, and record the overrides at once, as a kill may come early.

    A run that is to be overwritten stays whole until the job has passed its checks.
    """
    folder, resumes, pending = lock.folder, config.resume is not None, lock.folder / PENDING
    if not (torchrun.is_rank_zero() and folder.exists()):
        yield
        return
    contents.refuse_other_files(folder)
    if not (resumes and contents.is_finished(folder)) or pending.exists():
        lock.acquire()
    replaces = config.overwrite and not resumes and contents.holds_work(folder)
    if replaces:
        write_json(pending, _lasting(overrides))
    elif not contents.holds_work(folder):
        remember(folder, overrides)
    try:
        yield
    except Exception:
        if replaces:
            pending.unlink(missing_ok=True)
        raise


def remember(folder: Path, overrides: Sequence[str]) -> None:
    write_json(folder / OVERRIDES, _lasting(overrides))
    (folder / PENDING).unlink(missing_ok=True)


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
        from lclr_torch.learning.distributed import process_group  # late: it imports torch

        with process_group() as group:
            yield group.on_rank_zero(lambda: _with_remembered(arguments, given))


def _with_remembered(arguments: Sequence[str], given: dict[str, str]) -> list[str]:
    folder = Path(given["resume"]).expanduser()
    place = "hydra.sweep.dir" if is_sweep(arguments) else "hydra.run.dir"
    if Path(given.get(place, folder)) != folder:
        raise LCLRError(f"a run goes on in its own folder, so leave {place} out")
    added = [f"{place}={quoted(str(folder))}", f"resume={AUTO}"]
    if not is_sweep(arguments):
        is_new = place in given and not (folder / OVERRIDES).exists()
        earlier = [] if is_new else _recalled(folder, given)
        added = [*earlier, "hydra.mode=RUN", *added]
    elif not folder.is_dir():
        raise LCLRError(f"there is no sweep to resume in {folder}")
    return [
        new
        for argument in arguments
        if key_of(argument) != place
        for new in (added if key_of(argument) == "resume" else [argument])
    ]


def _lasting(overrides: Sequence[str]) -> list[str]:
    return [line for line in overrides if not _FOR_ONE_START.fullmatch(key_of(line))]


def _recalled(folder: Path, given: dict[str, str]) -> list[str]:
    if (folder / contents.SWEEP_CONFIG).exists():
        raise LCLRError(f"{folder} is a sweep; repeat its command, with -m and resume={folder}")
    file = folder / (PENDING if contents.is_being_replaced(folder) else OVERRIDES)
    if not file.exists():
        raise LCLRError(f"there is no run to resume in {folder}")
    contents.refuse_other_files(folder)
    saved = [line for line in contents.read(file) if key_of(line) not in given]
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
