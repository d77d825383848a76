# Each space goes to its kernel, else to its decision diagram if that is small, else to HiGHS.
name: ${oc.select:tuned.solver,auto}
