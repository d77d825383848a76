import sys

import numpy as np
import pytest
import torch

from experiments.diagram_benchmark import __main__ as diagram_benchmark
from experiments.diagram_benchmark import against_highs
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


@pytest.mark.slow
def test_the_diagram_benchmark_takes_declarations_from_a_file(tmp_path, monkeypatch, capsys):
    source = (
        "import cvxpy as cp\ndef few(n): return [x := cp.Variable(n, boolean=True)], [sum(x) <= 2]"
    )
    (declared := tmp_path / "declared.py").write_text(source)
    monkeypatch.setattr(sys, "argv", ["benchmark", "--declared", str(declared), "shared"])
    monkeypatch.setattr(against_highs, "_SHARED", [("few", 5)])
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    diagram_benchmark.main()
    assert "| `few(5)` | 8 |" in capsys.readouterr().out
