"""Training batches: live games, or the boards of an invented bank, with their targets."""
