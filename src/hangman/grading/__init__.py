"""Users' own guessers. Each plays from a process of its own, which is shown boards alone."""
