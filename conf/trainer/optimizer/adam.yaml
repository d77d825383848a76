# Adam.
_target_: torch.optim.Adam
_partial_: true
# The learning rate. Gradients are per example and per unit of C.
lr: ${tuned.lr}
