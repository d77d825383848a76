"""The engine for any space, on HiGHS."""
