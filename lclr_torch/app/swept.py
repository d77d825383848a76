"""What differs among the jobs of a sweep: the keys, a job's values of them, and its name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Override
from omegaconf import DictConfig

from lclr_torch.app.keys import key_of
from lclr_torch.reporting.sweeps.jobs import as_text

Values = Mapping[str, float | str]

_LONGEST_VALUE, _MOST_BYTES = 32, 120
_UNSAFE = re.compile(r"[^\w.+-]+")


@dataclass(frozen=True)
class SweptKeys:
    """Those that have several values, in the order given.

    Attributes:
        numeric: those whose values are all numbers. The others' are taken as text, so that a key
            has one type in all jobs.
    """

    keys: Sequence[str] = ()
    numeric: Sequence[str] = ()

    def values(self, overrides: Iterable[str]) -> Values:
        """Those of the job with these overrides."""
        given = {key: override.value() for key, override in _by_key(overrides).items()}
        return {key: self._typed(key, given[key]) for key in self.keys if key in given}

    def _typed(self, key: str, value: object) -> float | str:
        if key in self.numeric and isinstance(value, int | float):
            return value
        return "null" if value is None else as_text(value)


def swept_keys(hydra: DictConfig) -> SweptKeys:
    """From Hydra's own config of a sweep, in which an experiment may have given values too."""
    listed = (f"{key}={values}" for key, values in (hydra.sweeper.get("params") or {}).items())
    given = _by_key([*listed, *hydra.overrides.task])
    keys = [key for key, override in given.items() if override.is_sweep_override()]
    return SweptKeys(keys, [key for key in keys if _is_numeric(given[key])])


def folder_name(values: Values) -> str:
    """Such as `loss=hinge,seed=0`, and safe on any file system. It need not be unique."""
    # A long value is most often a path, which differs at its end.
    texts = {key: as_text(value)[-_LONGEST_VALUE:] for key, value in values.items()}
    name = ",".join("=".join(_UNSAFE.sub("_", text) for text in pair) for pair in texts.items())
    return name.encode()[:_MOST_BYTES].decode(errors="ignore").strip(".")


def _by_key(overrides: Iterable[str]) -> dict[str, Override]:
    lines = list(overrides)
    parsed = zip(lines, OverridesParser.create().parse_overrides(lines), strict=True)
    return {key_of(line).replace("/", "."): override for line, override in parsed}


def _is_numeric(override: Override) -> bool:
    if isinstance(sweep := override.value(), ChoiceSweep):
        return all(type(value) in (int, float) for value in sweep.list)
    return override.is_range_sweep() or override.is_interval_sweep()
