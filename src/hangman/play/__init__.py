"""Strings in, strings out: `Guesser`, hints, `Round`, phrases and clues."""
