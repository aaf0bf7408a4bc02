# @package _global_
# The recipe of the shipped `plain` model, for a GPU: a BiLSTM that plays without the search is
# distilled from words that a teacher model generates (docs/training.md). For a shorter run, add
# trainer.max_time=5m.
defaults:
  - override /model: plain

data:
  teacher: auto # the shipped model that was trained on the word list
model:
  width: 512
  blocks: 4
  windows: 1700000 # the most embedding rows that keep the model file under 40 MB
simulator:
  games: 8192
  bank: 100000000 # in a small bank, only one word fits a late board, so its target is one-hot
  varied: 0.15
optimizer:
  lr: 0.0015
  table_rate: 37
  warmup_steps: 200
  decay_share: 0.8
validation:
  games: null
  checks: 6
trainer:
  max_time: null
  max_steps: 56000
  log_every_n_steps: 100 # seldom, because logging synchronizes with the GPU
  save_every: 5m
