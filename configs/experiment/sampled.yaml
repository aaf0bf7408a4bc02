# @package _global_
# A large plain network for a GPU. It would learn the list by heart, so a speller invents more.
# Not yet run on one. On a CPU, invented words lose to the teacher (docs/results.md).
defaults:
  - override /model: plain

store_words: false
data:
  sampled: 2000000
model:
  width: 384
  blocks: 4
simulator:
  games: 4096
trainer:
  max_time: 5m
