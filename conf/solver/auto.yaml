name: auto  # a compiled kernel where the space has one, and HiGHS otherwise
