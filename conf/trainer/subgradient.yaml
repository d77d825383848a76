# Minibatch subgradient steps, with inference in each forward pass.
defaults:
  - _self_
  - optimizer: adam
  - schedule: null

name: subgradient
# The schedule of the learning rate. By default it is cosine, or warm_up for a pretrained encoder.
schedule: null
