"""A job's folder before it holds a run: whether the job may have it, and what it records there.

The job takes its folder before torch has been imported, since a kill may come that early.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self, cast

from omegaconf import DictConfig, OmegaConf

from lclr_torch.app import contents
from lclr_torch.app.composition import plain_errors
from lclr_torch.app.contents import OVERRIDES, PENDING, FolderLock
from lclr_torch.app.resume import lasting
from lclr_torch.app.schema import DataConfig
from lclr_torch.app.swept import Values, folder_name
from lclr_torch.errors import LCLRError, UnsupportedError
from lclr_torch.reporting.run_files import CONFIG, EVENTS, STATUS_FILE, SWEPT_FOLDER
from lclr_torch.reporting.sweeps.jobs import Status, flattened
from lclr_torch.runs.migrations.unfinished import migrated_config
from lclr_torch.support import torchrun
from lclr_torch.support.files import write_atomically, write_json


@dataclass
class JobFolder:
    """A job calls `taken`, `claim` and `open`, in that order. Only rank 0 locks and writes."""

    path: Path
    config: DictConfig
    overrides: Sequence[str]
    has_given_data: bool = False
    swept: Values = field(default_factory=dict)  # its values of the keys that its sweep varies
    _owns_work: bool = field(default=False, init=False)  # whether the checkpoints are this job's

    def __post_init__(self) -> None:
        self.lock = FolderLock(self.path)

    @contextmanager
    def taken(self) -> Iterator[Self]:
        """Lock the folder if it exists, and record the overrides at once.

        A run that is to be overwritten stays whole until the job has passed its checks.
        """
        with self.lock:
            replaces = self._take() if torchrun.is_rank_zero() and self.path.exists() else False
            try:
                yield self
            except Exception:
                if replaces:
                    (self.path / PENDING).unlink(missing_ok=True)
                raise

    def saved_config(self) -> dict[str, Any]:
        """That of the run to go on with, finished or not. It is empty if there is none."""
        from lclr_torch.runs.checkpoints import Checkpoints  # late: it imports torch

        if not self._resumes:
            return {}
        saved = contents.read(self.path / CONFIG)
        if not (isinstance(saved, dict) and isinstance(saved.get("tuned"), dict)):
            raise LCLRError(f"{self.path / CONFIG} is damaged: it is not the config of a run")
        today = cast(dict, OmegaConf.to_container(self.config))
        return migrated_config(saved, today, Checkpoints(self.path).read)

    def claim(self) -> bool:
        """Refuse to lose earlier work unasked. True if the run to resume is finished already."""
        finished, asked = contents.is_finished(self.path), self.config.resume is not None
        if self._resumes:
            self._refuse_other_settings()
            if finished:
                return True
            self._owns_work = True
        elif contents.holds_work(self.path) and not (self.config.overwrite or asked):
            if finished:
                raise LCLRError(
                    f"{self.path} already holds a run; choose another, or add overwrite=true"
                )
            raise LCLRError(
                f"{self.path} holds an unfinished run; go on with resume={self.path}, or start "
                "again with overwrite=true"
            )
        self._record(Status.UNFINISHED)
        return False

    def open(self) -> bool:
        """Once all checks have passed. True if the job resumes; if not, earlier results go."""
        if not self.lock.held:  # the folder is made only now, so that a refused job makes none
            contents.refuse_other_files(self.path)
            self.lock.acquire()
            if self.claim():
                raise LCLRError(f"another job has just finished in {self.path}")
        if self._resumes:
            return True
        contents.remove_results(self.path)
        self._remember_overrides()
        self._owns_work = True
        self._record(Status.UNFINISHED)
        return False

    @contextmanager
    def status_recorded(self) -> Iterator[None]:
        """Keep a status here until the job finishes, so that `lclr report` can show it."""
        try:
            with plain_errors():
                yield
        except Exception as error:
            status = Status.UNSUPPORTED if isinstance(error, UnsupportedError) else Status.FAILED
            cause = str(error) if isinstance(error, LCLRError | OSError) else repr(error)
            with suppress(LCLRError), plain_errors():  # a second error must not hide the first
                self._record(status, cause)
            raise
        if self._owns_work:
            (self.path / STATUS_FILE).unlink(missing_ok=True)

    def settings(self) -> dict[str, Any]:
        """The config as it is saved."""
        settings = cast(dict, OmegaConf.to_container(self.config, resolve=True))
        if self.has_given_data:
            settings["data"] = {key.name: settings["data"][key.name] for key in fields(DataConfig)}
            settings["data"]["name"] = "given in Python"
        return settings

    def events_folder(self) -> Path:
        """A job that resumes, even outside its sweep, goes on as the same run of TensorBoard."""
        earlier = [*self.path.glob(EVENTS), *self.path.glob(f"{SWEPT_FOLDER}/{EVENTS}")]
        return earlier[0].parent if earlier else self.path / folder_name(self.swept)

    @property
    def _resumes(self) -> bool:
        """A job that was stopped on its way to overwriting a run goes on to do that."""
        if self.config.resume is None or contents.is_being_replaced(self.path):
            return False
        return contents.holds_work(self.path)

    def _take(self) -> bool:
        """True if the job is to replace a run."""
        contents.refuse_other_files(self.path)
        if not (self._resumes and contents.is_finished(self.path)):
            self.lock.acquire()
        if not contents.holds_work(self.path):
            self._remember_overrides()
        elif self.config.overwrite and self.config.resume is None:
            write_json(self.path / PENDING, lasting(self.overrides))
            return True
        return False

    def _remember_overrides(self) -> None:
        write_json(self.path / OVERRIDES, lasting(self.overrides))
        (self.path / PENDING).unlink(missing_ok=True)

    def _record(self, status: Status, cause: str = "") -> None:
        # A job that is refused neither makes a folder nor touches the run that it would replace.
        if self.lock.held and (self._owns_work or not contents.holds_work(self.path)):
            config = OmegaConf.to_yaml(OmegaConf.create(self.settings()))
            write_json(self.path / STATUS_FILE, {"status": status, "cause": cause})
            write_atomically(self.path / CONFIG, config.encode())

    def _refuse_other_settings(self) -> None:
        before, now = dict(flattened(self.saved_config())), dict(flattened(self.settings()))
        for key in sorted((before.keys() | now.keys()) - {"device"}):
            if before.get(key) != now.get(key):
                raise LCLRError(
                    f"{self.path} was started with {key}={before.get(key, 'null')}, and cannot go "
                    f"on with {now.get(key, 'null')}"
                )
