# @package _global_
# Our own noisy paraphrase setting: clauses from unrelated pairs are inserted into every text.
defaults:
  - override /task: paraphrase

data:
  noise: 1.0
tuned:
  anchor: 1000
