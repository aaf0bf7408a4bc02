"""Playing guessers against words, and what the results mean."""
