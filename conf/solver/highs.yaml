# Every space goes to HiGHS. On the default data, training then takes minutes.
name: highs
