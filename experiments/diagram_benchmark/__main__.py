"""python -m experiments.diagram_benchmark [--declared FILE] [TABLE ...]

The tables `sums` and `pyepo` need the extra `peers`.
"""

from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import torch

_MODULES = {
    "shared": "against_highs",
    "once": "against_highs",
    "family": "against_highs",
    "alignment": "against_highs",
    "sums": "against_crfs",
    "pyepo": "against_pyepo",
}
_NEED_DECLARATIONS = "shared", "once"


def main() -> None:
    parser = ArgumentParser(usage=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(_MODULES)}; by default all")
    parser.add_argument(
        "--declared",
        default=Path(__file__).with_name("declared.py"),
        help="a file with the functions of declared.py",
    )
    options = parser.parse_args()
    torch.set_num_threads(1)
    for name in options.tables or _MODULES:
        if name not in _MODULES:
            parser.error(f"there is no table {name!r}")
        torch.manual_seed(0)
        declared = (
            [SimpleNamespace(**run_path(options.declared))] if name in _NEED_DECLARATIONS else []
        )
        getattr(import_module(f"{__package__}.{_MODULES[name]}"), name)(*declared)


if __name__ == "__main__":
    main()
