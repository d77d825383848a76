"""python -m experiments.diagram_benchmark [OPTIONS] [TABLE ...]

The tables `sums`, `crf`, `circuits`, `step` and `pyepo` need the extra `peers`.
"""

import os
from argparse import ArgumentParser
from importlib import import_module
from inspect import signature
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import torch

# Each table is a function of that name in a module, and its parameters name the options it takes.
_MODULES = {
    "shared": "against_highs",
    "shuffled": "against_highs",
    "once": "against_highs",
    "family": "against_highs",
    "alignment": "against_highs",
    "papers": "against_papers",
    "queries": "against_papers",
    "sums": "against_crfs",
    "crf": "against_pytorch_crf",
    "specialists": "against_specialists",
    "circuits": "against_klay",
    "step": "training_step",
    "pyepo": "against_pyepo",
    "first": "first_run",
}


def main() -> None:
    parser = _parser()
    options = vars(parser.parse_args())
    if unknown := set(options["tables"]) - set(_MODULES):
        parser.error(f"there is no table {min(unknown)!r}")
    torch.set_num_threads(1)
    for name in options["tables"] or _MODULES:
        torch.manual_seed(0)
        table = getattr(import_module(f"{__package__}.{_MODULES[name]}"), name)
        table(*(options[option] for option in signature(table).parameters))


def _parser() -> ArgumentParser:
    parser = ArgumentParser(usage=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(_MODULES)}; by default all")
    parser.add_argument(
        "--declared",
        type=lambda path: SimpleNamespace(**run_path(path)),
        default=str(Path(__file__).with_name("declared.py")),
        help="a file with the functions of declared.py",
    )
    parser.add_argument(
        "--workloads", nargs="+", default=[], help="the rows of `papers`; by default all"
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("LCLR_DATA"),
        help="the folder that holds road_r and hmc; by default $LCLR_DATA",
    )
    parser.add_argument(
        "--device", type=torch.device, default="cpu", help="where `step` has its model and scores"
    )
    parser.add_argument(
        "--torch-compile",
        action="store_true",
        help="let KLay use torch.compile, which takes minutes for each circuit",
    )
    return parser


if __name__ == "__main__":
    main()
