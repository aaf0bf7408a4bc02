defaults:
  - _self_
  - hydra: default

# A shipped model, a file, a run's folder, [A,B] or sweep/* to compare, or null for none.
ckpt: auto # challenge if data.path is the challenge's list, whose rules forbid english; else english
trust_code: false # true lets a model file import the outside classes that it names
guessers: null # null is [neural,search,ngram]; yours are file.py:function or 'class/*.py:function'
baseline: null # what the others are compared with; null is ngram, or else the last outside a class
secrets: unseen # listed leaves them in the list; people plays data.test as Guesser.load() would
language: null # with secrets=people, a code such as de, in place of a model and a list
lives: 6
measure: null # win_rate or mean_misses; null is mean_misses if the lives cannot run out
ablate: false # true also plays neural without its speller, its board network and its lookahead
games: null # a seeded sample; null plays every test word
seed: 0
device: auto # of the networks: cpu or cuda; auto takes a GPU only for a network that plays alone
out: null # a new or empty folder; null makes a dated one under reports/

# Your own guessers, each in a process of its own (docs/grading.md).
isolate: true # false runs them in their own folders, with the network and your environment
timeout: 30 # seconds for one guess
load_timeout: null # seconds to load; null is ten times timeout, and at least 60
workers: null # processes that play at once; null is one for each core, from 2 to 8

data:
  path: null # null is the model's own list, or else the English one
  split: test # train or validation plays those words of the list, to show overfitting
  test: null # a file of words to play, in place of the list's test split
  clues: null # with secrets=people, the column of data.test that holds each secret's clue
  encoding: utf-8 # this and column apply to data.test too (docs/word-lists.md)
  column: null
  weights: null # the list's column that says how common each word is, or none; null finds it

# Null takes the model's own setting.
search:
  order: null # the length of the letter models' n-grams
  beam: null # spellings kept in each direction
  lookahead: null # letters whose games are played out; 0 plays the likeliest
  least_weight: null # the speller weighs the spellings with this chance or more
  speller: null # false plays without the speller, which is quicker
  network: null # false plays without the board network, to show what that adds
