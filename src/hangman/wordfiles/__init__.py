"""Reading the word lists that people keep. docs/word-lists.md has the rules for users.

`reader` opens the file. `lines`, `nested` (JSON) or `hunspell` cut its text into rows, and `table`
and `columns` find the words, counts and clues in them. `reading` makes secrets of those entries,
once `cleaning` has taken off their markup and `neighbours` has found those that do not belong.
"""
