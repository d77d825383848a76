"""Until its callers use `Reader`."""

from typing import Any

from lclr_torch.runs import reading

read_inputs = reading._listed


def named_inputs(source: Any, options: Any) -> list:
    roles = reading._with_field_x(options.opened(source))
    return options._rows_with_x(roles, options.label_kind) if roles else []
