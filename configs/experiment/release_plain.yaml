# @package _global_
# The best CPU recipe for a BiLSTM that plays without the search. On a GPU, experiment=distil
# reaches a higher win rate.
defaults:
  - override /model: plain

store_words: false
model:
  windows: 1430000 # the most embedding rows that keep the model file under 16 MB
simulator:
  games: 768
validation:
  games: null
  checks: 6
trainer:
  max_time: null
  max_steps: 13000
  save_every: 5m
