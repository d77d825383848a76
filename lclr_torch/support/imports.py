"""Users' own code, by import path."""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from lclr_torch.errors import LCLRError


def path_of(code: Any) -> str:
    return f"{code.__module__}.{code.__qualname__}"


def imported(path: str) -> Any:
    """Looks in the working directory too, as `python` does and an installed command does not."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        message = f"cannot import {path}: {error}"
        if isinstance(error, ModuleNotFoundError):
            message += "; a module of yours must be in the working folder or on PYTHONPATH"
        raise LCLRError(message) from error
