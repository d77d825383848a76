_target_: lclr_torch.training.fine_tuning.warm_up
_partial_: true
share: 0.1  # of the steps, over which the rate rises; it then falls to 0
