# @package _global_
# The recipe of the shipped `plain` model, for a GPU: the BiLSTM alone learns from a bank of words
# that a teacher invents (docs/training.md). trainer.max_time=5m makes a shorter run.
defaults:
  - override /model: plain

data:
  teacher: auto
model:
  width: 512
  blocks: 4
  windows: 1700000 # as many rows as keep the model's file under 40 MB
simulator:
  games: 8192
  bank: 100000000 # a small bank leaves late boards with one word each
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
  log_every_n_steps: 100 # logging waits for the GPU
  save_every: 5m
