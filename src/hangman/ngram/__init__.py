"""What a word list says about a board: letter models, their search, and listed words."""
