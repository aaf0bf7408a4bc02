defaults:
  - _self_
  - hydra: default

# The model to evaluate: a shipped model's name, a model file, a run's folder, [A,B] or sweep/* to
# compare several, or null for none. auto is the shipped `english`, or `challenge` if data.path is
# the challenge's word list, since the challenge's rules forbid `english`.
ckpt: auto
trust_code: false # true lets a model file import the custom classes that it names
# Who plays; null is [neural,search,ngram]. Name your own as file.py:function, or a whole class of
# students as 'class/*.py:function'.
guessers: null
# The guesser that the others are compared with. null is ngram if it plays, or else the last guesser
# that is not in a class of students.
baseline: null
# What the guessers know about the secret words:
#   unseen  the secrets are held out of the guessers' word list
#   listed  the secrets stay in the list
#   people  the words and phrases of data.test are played with all that Guesser.load() knows
secrets: unseen
language: null # with secrets=people, a language code such as de, in place of a model and a list
lives: 6
measure: null # rank by win_rate or mean_misses; null is win_rate, unless no game can be lost
ablate: false # true also plays neural without each of its speller, board network and lookahead
games: null # the size of a seeded sample of the test words; null plays them all
seed: 0
device: auto # cpu or cuda, for the networks; auto uses a GPU only for a model that needs no search
out: null # the report's folder, new or empty; null makes a dated one under reports/

# Your own guessers each run in a separate process (docs/grading.md).
isolate: true # false runs them in their own folders, with network access and your environment
timeout: 30 # seconds allowed for one guess
load_timeout: null # seconds allowed for loading; null is ten times timeout, and at least 60
workers: null # processes that play at once; null is one per core, but from 2 to 8

data:
  path: null # the word list; null uses the model's own list, or else the English one
  split: test # the split to play; train or validation shows overfitting
  test: null # a file of words to play, in place of the list's test split
  clues: null # with secrets=people, the column of data.test that holds each secret's clue
  encoding: utf-8 # of both data.path and data.test
  column: null # the heading or number of the words' column, in both files (docs/word-lists.md)
  weights: null # the list's column of word frequencies; none ignores them, and null detects it

# Null takes the model's own setting. With no model, search has order 7, beam 48 and no lookahead.
search:
  order: null # the order of the search's n-gram models
  beam: null # the beam width: spellings kept in each direction
  lookahead: null # how many top letters are compared by rollouts; 0 guesses the likeliest
  least_weight: null # the speller rescores only spellings with at least this probability
  speller: null # false plays without the speller, which is faster
  network: null # false plays without the board network, as an ablation
