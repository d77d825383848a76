import sys

import numpy as np
import pytest
import torch

from experiments.solver_benchmark import __main__ as benchmark
from experiments.solver_benchmark import methods, timing, workloads


@pytest.mark.slow
def test_it_runs_without_any_files(tmp_path, monkeypatch, capsys):
    plot = tmp_path / "plot.png"
    arguments = ["--pairs", "1", "--sample", "1", "--sizes", "5", "--plot", str(plot)]
    monkeypatch.setattr(sys, "argv", ["benchmark", *arguments])
    monkeypatch.setattr(timing, "_MAX_REPEATS", 1)
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    benchmark.main()
    assert capsys.readouterr().out.count("| highspy MIP |") == 7
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_it_refuses_a_method_with_another_optimum():
    bench = timing.Bench("names", workloads.names(None, 3))
    bench.singly("auto", methods.layer("auto"))
    with pytest.raises(RuntimeError, match="wrong, names, pair 0"):
        bench.singly("wrong", lambda pairs: lambda: np.full(len(pairs), 1e3))
