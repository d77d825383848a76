"""Objects that a saved run builds again from their class and their arguments."""

import json
from typing import Any, Self

from lclr_torch.errors import LCLRError
from lclr_torch.support.discovery import built_in, is_import_path, stable_name
from lclr_torch.support.trust import granted

Description = dict[str, Any]


class KeepsArguments:
    """Remembers how it was called, so that a subclass need not write a `get_config`."""

    _arguments: tuple[tuple, dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        made = super().__new__(cls)
        object.__setattr__(made, "_arguments", (args, kwargs))  # it may be a frozen dataclass
        return made


def description_of(thing: KeepsArguments) -> Description:
    """Its stable name and its arguments, which are None unless they are JSON values."""
    try:
        arguments = json.loads(json.dumps(thing._arguments))  # noqa: SLF001
    except (TypeError, ValueError):
        arguments = None
    return {"name": stable_name(type(thing)), "arguments": arguments}


def rebuilt(description: Description, base: type) -> Any:
    """What `description_of` described: a built-in `base`, or a user's class if allowed."""
    name = description["name"]
    made_by = granted(name) if is_import_path(name) else built_in(name, base)
    if not (isinstance(made_by, type) and issubclass(made_by, base)):
        raise LCLRError(f"this run names {name} where a subclass of {base.__name__} belongs")
    if description["arguments"] is None:
        raise LCLRError(
            f"the arguments of {name} were not JSON values, and so were not saved; "
            "open the run with lclr.load(path, task=YOUR_TASK)"
        )
    args, kwargs = description["arguments"]
    return made_by(*args, **kwargs)
