"""The solver benchmark: `python -m experiments.solver_benchmark --help`."""
