name: auto  # the space's kernel, else its decision diagram if that is small, else HiGHS
