# The learning rate falls to 0 along a cosine.
_target_: torch.optim.lr_scheduler.CosineAnnealingLR
_partial_: true
# The number of epochs over which it falls.
T_max: ${trainer.epochs}
