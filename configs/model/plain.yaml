# @package _global_
# Reads the board alone, and learns from a teacher (docs/how-it-works.md).
model:
  width: 128
  blocks: 2
  dropout: 0.0
  evidence: false
  windows: 440000 # rows in the table of windows
  windows_apart: true
simulator:
  games: 384 # with no evidence to start from, it wants larger batches
  beam: 32
  short: 0.15
  turns: 4 # a game's boards are much alike, so it learns more from a few boards of many games
optimizer:
  lr: 0.007
