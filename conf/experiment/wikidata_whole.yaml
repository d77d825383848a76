# @package _global_
# All of one Wikidata language. With so many names, a few mined negatives for each are enough.
defaults:
  - override /data: wikidata
  - override /loss: squared_hinge

data:
  dev_size: 2000
task:
  negatives: 6
  mined: 3
trainer:
  epochs: 4
  C: 0.3
  two_stage_C: 0.1
