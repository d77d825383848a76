# The learning rate falls exponentially.
_target_: torch.optim.lr_scheduler.ExponentialLR
_partial_: true
# What the rate is multiplied by after each epoch.
gamma: 0.8
