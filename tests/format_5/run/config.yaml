seed: 0
out: null
resume: null
init: null
trust_code: false
store_words: null
data:
  path: words.txt
  encoding: utf-8
  column: null
  weights: null
  teacher: null
model:
  width: 32
  blocks: 1
  dropout: 0.0
  evidence: false
  encoder:
    _target_: hangman.models.bilstm.LSTMEncoder
  windows: 440000
  windows_apart: true
  _target_: networks.TwoHeads
  depth: 2
speller:
  width: 16
  blocks: 1
  dropout: 0.05
  orders:
  - 3
  - 5
  enabled: true
  words: 32
  epochs: 4.5
simulator:
  games: 16
  lives: 6
  greed: 8.0
  varied: 0.1
  beam: 16
  folds: 2
  turns: 4
  short: 0.15
  bank: null
search:
  order: 5
  beam: 32
  lookahead: null
  speller: null
  network: null
  least_weight: null
loss:
  slots: 1.0
  letters: 0.25
  speller: 1.0
  _target_: null
optimizer:
  lr: 0.007
  weight_decay: 0.05
  warmup_steps: 10
  decay_share: 0.7
  table_rate: 8.0
  _target_: hangman.training.optimizer.Muon
validation:
  games: 20
  checks: 1
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  precision: 32-true
  max_time: null
  max_steps: 20
  gradient_clip_val: 1.0
  log_every_n_steps: 5
  save_every: 0.5s
  enable_progress_bar: false
logger:
  _target_: hangman.training.loggers.Table
callbacks: {}
