"""The text-level interface to the game: `Guesser`, hints, `Round`, phrases and clues."""
