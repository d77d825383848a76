name: logistic
default_C: ${tuned.C.logistic}
