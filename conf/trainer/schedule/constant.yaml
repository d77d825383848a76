# The learning rate stays as it is.
_target_: torch.optim.lr_scheduler.ConstantLR
_partial_: true
# What the rate is multiplied by in the first five epochs.
factor: 1.0
