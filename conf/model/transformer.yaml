# @package _global_
# A pretrained encoder scores the parts of the alignment.
model:
  name: transformer
  # A model's name on the Hugging Face hub, or a folder. No code that comes with it is run.
  encoder: sentence-transformers/all-MiniLM-L6-v2
  # If true, only the heads are trained.
  frozen: false
  # The heads' learning rate, as a multiple of the encoder's.
  head_speed: 3
  # Whether the two texts are encoded as one sequence. For paraphrase they are put in alphabetical
  # order.
  joint: true
  # Whether a match also scores a linear function of each of its words.
  word_scores: true
  anchor: ${tuned.anchor}

tuned:
  loss: logistic
  batch_size: 16
  epochs: 2
  anchor_without_gold: 100
  lr: 1.5e-4
