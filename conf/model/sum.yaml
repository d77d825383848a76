# @package _global_
# Sums over structures, with weights for each label. Under logistic loss it is a hidden CRF.
model:
  name: sum

tuned:
  loss: logistic
