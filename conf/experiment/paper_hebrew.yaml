# @package _global_
# The paper's protocol, on Wikidata: 250 training pairs and 300 test pairs, drawn anew for each seed.
defaults:
  - override /data: wikidata

data:
  language: he
  seed: ${seed}
  train_size: 250
  test_size: 300
task:
  longest: [1, 1]
tuned:
  anchor: 0  # the paper's model
