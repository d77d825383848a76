name: highs  # HiGHS for everything
