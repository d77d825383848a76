defaults:
  - _self_
  - optimizer: adam
  - schedule: null  # cosine, or warm_up for a pretrained encoder

name: subgradient
schedule: null
