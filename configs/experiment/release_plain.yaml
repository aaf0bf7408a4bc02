# @package _global_
# The recipe of the shipped `plain` model.
defaults:
  - override /model: plain

store_words: false
validation:
  games: null
  checks: 2
trainer:
  max_time: null
  max_steps: 8000
