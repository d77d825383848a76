# @package _global_
# A hidden CRF, which sums over structures and has weights for each label.
model:
  name: sum

tuned:
  # The loss that loss=auto chooses.
  loss: logistic
