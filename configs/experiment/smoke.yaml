# @package _global_
# A smoke test that exercises every part of a run in seconds. The model is not meant to be good.
model:
  width: 32
  blocks: 1
speller:
  width: 16
  orders: [3, 5]
  words: 32
simulator:
  games: 128
  beam: 16
  folds: 2
search:
  order: 5
  beam: 32
optimizer:
  warmup_steps: 10
validation:
  games: 200
  checks: 2
trainer:
  max_time: null
  max_steps: 100
  log_every_n_steps: 5
  save_every: 0.5s
