"""What a person can do with a guesser: be guessed, race it, or have words rated."""
