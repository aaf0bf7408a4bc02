# @package _global_
# The best recipe for a BiLSTM alone on a CPU. On a GPU, experiment=distil wins more.
defaults:
  - override /model: plain

store_words: false
model:
  windows: 1430000 # as many rows as keep the model's file under 16 MB
simulator:
  games: 768
validation:
  games: null
  checks: 6
trainer:
  max_time: null
  max_steps: 13000
  save_every: 5m
