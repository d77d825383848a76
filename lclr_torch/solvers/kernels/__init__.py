"""Compiled solvers for the built-in structures. Each proves its answer or leaves it to HiGHS."""
