_target_: torch.optim.lr_scheduler.ExponentialLR
_partial_: true
gamma: 0.8
