"""Training batches with their targets, from live games or from a bank of sampled words."""
