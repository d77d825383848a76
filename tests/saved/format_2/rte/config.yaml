task:
  _target_: Entailment
  graph: chain
  parser: en_core_web_sm
  wordnet: auto
  encoder: auto
  edges: true
  constraints: []
  on_infeasible: error
  interactions: null
data:
  name: given in Python
  seed: 0
  train_size: null
  dev_size: null
  test_size: null
  noise: 0.0
  positive_label: null
alignments: null
labels: null
model:
  name: linear
  anchor: 100
trainer:
  C: 0.3
  two_stage_C: 0.3
  epochs: 2
  batch_size: null
  temperature: null
  final_temperature: null
  learner: null
  name: subgradient
  schedule: null
  optimizer:
    _target_: torch.optim.Adam
    _partial_: true
    lr: 0.002
loss:
  name: hinge
  default_C:
    two_stage: 0.3
    subgradient: 0.3
solver:
  name: auto
  workers: 1
  warm_start: false
  time_limit: null
tuned:
  batch_size: 32
  epochs: 4
  lr: 0.002
  anchor: 100
  temperature: null
  C:
    hinge:
      two_stage: 0.3
      subgradient: 0.3
    squared_hinge:
      two_stage: 0.1
      subgradient: 0.1
    logistic:
      two_stage: 3
      subgradient: 3
    ranking:
      two_stage: 10
      subgradient: 10
    squared_error:
      two_stage: 1
      subgradient: 1
  default_lr:
    paper: 0.02
    anchored: 0.002
  loss: hinge
seed: 0
progress: true
overwrite: false
resume: null
checkpoint_seconds: 300.0
device: cpu
precision: float32
