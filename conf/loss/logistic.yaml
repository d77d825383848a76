# log(1 + exp(−y·f(x))), or a softmax over classes. Predictions then have probabilities.
name: logistic
default_C: ${tuned.C.logistic}
