# @package _global_
# The recipe of the shipped `plain` model.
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
