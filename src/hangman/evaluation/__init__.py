"""Plays guessers on a test set, and reports their scores with intervals and paired tests."""
