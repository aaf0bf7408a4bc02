"""The simple guessers to beat."""
