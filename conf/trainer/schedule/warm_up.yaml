_target_: warm_up
_partial_: true
share: 0.1  # of the steps, over which the rate rises; it then falls to 0
