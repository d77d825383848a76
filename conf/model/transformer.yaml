# @package _global_
# A pretrained encoder scores the parts of the alignment.
model:
  name: transformer
  encoder: sentence-transformers/all-MiniLM-L6-v2
  frozen: false
  head_speed: 3
  joint: true
  word_scores: true
  anchor: ${tuned.anchor}  # what h pays for leaving the pretrained encoder's own similarities

tuned:
  loss: logistic
  batch_size: 16
  epochs: 2
  anchor: 100
  lr: 1.5e-4
