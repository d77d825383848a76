# The learning rate rises linearly, and then falls linearly to 0.
_target_: warm_up
_partial_: true
# The share of the steps over which it rises.
share: 0.1
