"""Using a clue: a sentence model says which of the listed words are like it."""
