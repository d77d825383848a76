task:
  _target_: Paraphrase
  graph: chain
  parser: en_core_web_sm
  wordnet: auto
  encoder: auto
  edges: true
  constraints: []
  on_infeasible: error
  interactions: null
  contrasts: false
  roles: null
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
labels: classes
model:
  name: linear
  anchor: 100
trainer:
  C: 3
  two_stage_C: 3
  two_stage_ties: rule
  epochs: 2
  batch_size: null
  temperature: null
  final_temperature: null
  gold_weight: 1.0
  starts: null
  learner: null
  name: subgradient
  schedule: null
  optimizer:
    _target_: torch.optim.Adam
    _partial_: true
    lr: 0.004
loss:
  name: logistic
  default_C:
    two_stage: 3
    subgradient: 3
solver:
  name: auto
  workers: 1
  warm_start: false
  time_limit: null
tuned:
  batch_size: 64
  epochs: 4
  lr: 0.004
  anchor: 100
  anchor_with_gold: 0
  anchor_without_gold: 100
  gold_weight: 1.0
  temperature: null
  C:
    hinge:
      two_stage: 3
      subgradient: 3
    squared_hinge:
      two_stage: 1
      subgradient: 1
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
    anchored: 0.004
    gold: 0.1
  loss: logistic
seed: 0
progress: true
overwrite: false
resume: null
checkpoint_seconds: 300.0
device: cpu
precision: float32
