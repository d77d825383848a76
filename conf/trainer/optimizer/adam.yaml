# Adam.
_target_: torch.optim.Adam
_partial_: true
# The learning rate. The gradient is divided by C and by the number of examples, so one rate suits
# data of any size.
lr: ${tuned.lr}
