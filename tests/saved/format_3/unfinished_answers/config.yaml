task:
  _target_: tests.samples.Sums
data:
  name: given in Python
  seed: 0
  train_size: null
  dev_size: null
  test_size: null
  grouped_split: true
  noise: 0.0
  positive_label: null
  fields:
    x: null
    label: null
    gold: null
    id: null
    group: null
alignments: null
labels: answers
model:
  name: network
  anchor: 0
trainer:
  C: 1
  two_stage_C: 1
  two_stage_ties: rule
  epochs: 3
  batch_size: null
  temperature: null
  final_temperature: 0
  gold_weight: 1.0
  starts: null
  learner: null
  name: subgradient
  schedule: null
  optimizer:
    _target_: torch.optim.Adam
    _partial_: true
    lr: 0.001
loss:
  name: marginal
  default_C: null
solver:
  name: auto
  workers: 1
  warm_start: false
  time_limit: null
tuned:
  batch_size: 32
  epochs: 10
  lr: 0.001
  anchor: 0
  anchor_with_gold: 0
  anchor_without_gold: 0
  temperature: null
  C:
    hinge:
      two_stage: 1
      subgradient: 1
    squared_hinge:
      two_stage: 1
      subgradient: 1
    logistic:
      two_stage: 10
      subgradient: 10
    ranking:
      two_stage: 10
      subgradient: 10
    squared_error:
      two_stage: 1
      subgradient: 1
  loss: marginal
  model: network
seed: 0
progress: true
overwrite: false
resume: null
checkpoint_seconds: 0.0
device: cpu
precision: float32
