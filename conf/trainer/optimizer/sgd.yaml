_target_: torch.optim.SGD
_partial_: true
lr: 1.0
momentum: 0.9
