# Each space goes to its kernel, else to HiGHS. No decision diagram is compiled for an argmax.
name: kernels
