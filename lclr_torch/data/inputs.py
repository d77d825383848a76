"""Until its callers use `Reader`."""

from typing import Any

from lclr_torch.runs import reading

read_inputs = reading._listed


def named_inputs(source: Any, options: Any) -> list:
    layout = reading._with_field_x(options.opened(source))
    return options._rows_with_x(layout, options.label_kind) if layout else []
