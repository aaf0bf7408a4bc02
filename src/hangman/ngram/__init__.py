"""N-gram guessing: baselines, Kneser-Ney models, beam search, listed words and the lookahead."""
