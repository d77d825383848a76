# Stochastic gradient descent with momentum.
_target_: torch.optim.SGD
_partial_: true
lr: 1.0
# The momentum, as torch.optim.SGD takes it.
momentum: 0.9
